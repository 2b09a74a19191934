/* Rejects the calls that PyTorch's CUDA back end rejects and its CPU back end would accept. */
#pragma once

#include "operator.h"

namespace bridge
{

/* The CUDA device that the call runs on, which has no index if it is the current one. Throws if the
 * tensors are on a mixture of devices that CUDA's kernel refuses. */
c10::Device common_device(const Operator &op, const Values &arguments);

/* Whether all the tensors in the arguments' lists are on one device. */
bool lists_share_a_device(const Values &arguments);

/* Throws if a table of refusals has a row for the call, or it is beyond a limit of CUDA's kernel.
 */
void check_refusals(const Operator &op, const Values &arguments);

} // namespace bridge
