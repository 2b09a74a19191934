/* Runs code under the dynamic loader's lock, which comes before all of ours (see lock_order.h). */
#pragma once

/* Runs `work` while no other thread can load or unload an object. Calls may nest, and errno is
 * kept. In a process without libaccel, `work` runs without the lock. */
void loader_exclusively(void (*work)(void *context), void *context);
