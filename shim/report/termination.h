#pragma once

/* How a process stops running its program. */
enum ending { ENDING_NOT_YET, ENDING_EXIT, ENDING_EXEC, ENDING_SIGTERM };
