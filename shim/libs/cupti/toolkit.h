/* The signatures of the entry points that are implemented. */
#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>
