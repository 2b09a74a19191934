/* Our calling convention for PTX functions: arguments and results are passed as 32-bit words. A
 * .param variable is held in such words too, unless its address is taken, which moves it to the
 * frame. */
#pragma once

#include "engine/ptx/lower/function.h"

/* Count, read or write the words of an OPERAND_LIST of parameters, registers and constants. */
uint32_t ptx_list_words(const struct ptx_function *f, const struct ptx_operand *list);
void ptx_send_words(struct ptx_function *f, struct ir_builder *b, const struct ptx_operand *list,
                    ir_value *words);
void ptx_receive_words(struct ptx_function *f, struct ir_builder *b, const struct ptx_operand *list,
                       const ir_value *words);

void ptx_move_param_to_frame(struct ptx_function *f, struct ptx_binding *binding, const char *at);

/* Load or store `size` bytes at `offset`, which lie inside the variable and are aligned to their
 * size. */
ir_value ptx_load_from_param(struct ir_builder *b, const struct ptx_binding *binding,
                             uint32_t offset, unsigned size);
void ptx_store_to_param(struct ir_builder *b, const struct ptx_binding *binding, uint32_t offset,
                        unsigned size, ir_value value);
