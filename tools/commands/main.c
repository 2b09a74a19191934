/* accel-tool, to which the accel-run script hands --inspect, --learn, --doctor and --version. */
#include <stdio.h>

#include "base/log.h"
#include "tools/commands/commands.h"

int main(int argc, char **argv)
{
    const char *command = argc > 1 ? argv[1] : "", *file = argc > 2 ? argv[2] : "";
    setvbuf(stdout, NULL, _IOLBF, 0); /* keeps the output in order with stderr */
    if (strcmp(command, "inspect") == 0)
        return tool_inspect(file, false);
    if (strcmp(command, "inspect-full") == 0)
        return tool_inspect(file, true);
    if (strcmp(command, "learn") == 0)
        return tool_learn(file);
    if (strcmp(command, "doctor") == 0)
        return tool_doctor();
    if (strcmp(command, "version") == 0)
        return puts("accel-run " ACCEL_VERSION) < 0;
    log_message("accel-tool is for accel-run to call");
    return TOOL_FAILED;
}
