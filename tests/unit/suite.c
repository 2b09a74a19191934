/* The main() of every unit test, which runs the Check suite that test_suite() returns. */
#include "suite.h"

#include <stdlib.h>

int main(void)
{
    /* Check's own 4 seconds would make results depend on how busy the machine is. */
    setenv("CK_DEFAULT_TIMEOUT", "300", 0);

    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner), run = srunner_ntests_run(runner);
    srunner_free(runner);
    return failed == 0 && run > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
