/* The bridge's access to accel-run's core. */
#pragma once

#include <c10/util/Exception.h>

#include "interface.h"

namespace bridge
{

/* Set before anything else in the bridge runs. */
inline const torch_core *core;

/* For work that a GPU would do and the bridge cannot. The run fails even if the program catches
 * the exception. */
[[noreturn]] inline void refuse(const std::string &what)
{
    core->refuse(what.c_str());
    C10_THROW_ERROR(NotImplementedError, "accel-run: " + what + " is not supported yet");
}

} // namespace bridge
