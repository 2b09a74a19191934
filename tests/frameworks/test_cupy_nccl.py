"""Tests CuPy's binding of NCCL."""

import cupy
import pytest
from cupy.cuda import nccl


def test_a_communicator_of_one() -> None:
    comm = nccl.NcclCommunicator(1, nccl.get_unique_id(), 0)
    assert (comm.size(), comm.rank_id(), comm.device_id()) == (1, 0, 0)
    values = cupy.arange(5, dtype=cupy.float32)
    reduced, received = cupy.zeros_like(values), cupy.zeros_like(values)
    comm.allReduce(values.data.ptr, reduced.data.ptr, 5, nccl.NCCL_FLOAT32, nccl.NCCL_SUM, 0)
    nccl.groupStart()
    comm.send(reduced.data.ptr, 5, nccl.NCCL_FLOAT32, 0, 0)
    comm.recv(received.data.ptr, 5, nccl.NCCL_FLOAT32, 0, 0)
    nccl.groupEnd()
    assert received.tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(nccl.NcclError, match="invalid argument"):
        comm.bcast(values.data.ptr, 5, nccl.NCCL_FLOAT32, 1, 0)
    comm.destroy()
