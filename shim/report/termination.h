/* The ways in which a process can stop running its program, shown as "ended_by" in the report. */
#pragma once

/* TERMINATION_NONE is for the interim report of a process that is still running. */
enum termination { TERMINATION_NONE, TERMINATION_EXIT, TERMINATION_EXEC, TERMINATION_SIGTERM };
