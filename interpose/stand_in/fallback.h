#pragma once

/* The function that answers for `name` where the real library is not installed. */
void *answer_for_absence(const char *name);
