#include <deque>

#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/broadcast.h>
#include <gloo/gather.h>
#include <gloo/scatter.h>
#include <gloo/transport/context.h>

#include "shim/libs/nccl/gloo.h"

namespace
{

namespace transport = gloo::transport;
using std::chrono::milliseconds;

struct TransferFailed {
};

[[noreturn]] void unused()
{
    throw std::logic_error("an algorithm needs more of the transport than there is");
}

/* Gloo's slots are ignored, since each of these algorithms has one, and they never overlap. */
class Buffer : public transport::UnboundBuffer
{
  public:
    Buffer(const gloo_call &call, void *start, size_t size) : UnboundBuffer(start, size), call(call)
    {
    }

    ~Buffer() override
    {
        for (auto *pending : {&sends, &receives}) {
            for (void *transfer : *pending) {
                call.cancel(&call, nullptr);
                call.wait(&call, transfer);
            }
        }
    }

    void send(int peer, uint64_t, size_t offset, size_t bytes) override
    {
        sends.push_back(post(true, peer, offset, bytes));
    }

    void recv(int peer, uint64_t, size_t offset, size_t bytes) override
    {
        receives.push_back(post(false, peer, offset, bytes));
    }

    // clang-format off
    bool waitSend(int *, milliseconds) override { return wait(sends); }
    bool waitRecv(int *, milliseconds) override { return wait(receives); }
    void recv(std::vector<int>, uint64_t, size_t, size_t) override { unused(); }
    void abortWaitRecv() override { unused(); }
    void abortWaitSend() override { unused(); }
    // clang-format on

  private:
    const gloo_call &call;
    std::deque<void *> sends, receives;

    void *post(bool is_send, int peer, size_t offset, size_t bytes)
    {
        return call.post(&call, is_send, peer, static_cast<char *>(ptr) + offset,
                         std::min(bytes, size - offset));
    }

    bool wait(std::deque<void *> &pending)
    {
        void *oldest = pending.at(0);
        pending.pop_front();
        if (!call.wait(&call, oldest))
            throw TransferFailed();
        return true;
    }
};

/* The algorithms only check that there is one. */
struct Pair : transport::Pair {
    using Bound = std::unique_ptr<transport::Buffer>;
    // clang-format off
    const transport::Address &address() const override { unused(); }
    void connect(const std::vector<char> &) override { unused(); }
    void close() override { unused(); }
    void setSync(bool, bool) override { unused(); }
    Bound createSendBuffer(int, void *, size_t) override { unused(); }
    Bound createRecvBuffer(int, void *, size_t) override { unused(); }
    void send(transport::UnboundBuffer *, uint64_t, size_t, size_t) override { unused(); }
    void recv(transport::UnboundBuffer *, uint64_t, size_t, size_t) override { unused(); }
    bool isConnected() { return true; } // later releases ask
    // clang-format on
};

struct Transport : transport::Context {
    const gloo_call &call;
    std::unique_ptr<transport::Pair> pair = std::make_unique<Pair>();

    // clang-format off
    explicit Transport(const gloo_call &call) : Context(call.rank, call.size), call(call) {}
    std::unique_ptr<transport::Pair> &getPair(int) override { return pair; }
    std::unique_ptr<transport::Pair> &createPair(int) override { unused(); }
    // clang-format on

    std::unique_ptr<transport::UnboundBuffer> createUnboundBuffer(void *start, size_t size) override
    {
        return std::make_unique<Buffer>(call, start, size);
    }
};

struct Context : gloo::Context {
    explicit Context(const gloo_call &call) : gloo::Context(call.rank, call.size)
    {
        transportContext_ = std::make_shared<Transport>(call);
    }
};

template <typename Word> void set_output(gloo::AllreduceOptions &options, const gloo_call &call)
{
    if (call.element_bytes == sizeof(Word))
        options.setOutput(static_cast<Word *>(call.out), call.bytes / sizeof(Word));
}

void run(const gloo_call &call)
{
    auto context = std::make_shared<Context>(call);
    char *in = static_cast<char *>(const_cast<void *>(call.in));
    char *out = static_cast<char *>(call.out);
    const size_t whole = call.bytes * call.size;
    switch (call.collective) {
    case GLOO_ALL_REDUCE: {
        gloo::AllreduceOptions options(context);
        set_output<uint8_t>(options, call);
        set_output<uint16_t>(options, call);
        set_output<uint32_t>(options, call);
        set_output<uint64_t>(options, call);
        options.setReduceFunction([&](void *to, const void *a, const void *b, size_t count) {
            call.combine(&call, to, a, b, count);
        });
        return gloo::allreduce(options);
    }
    case GLOO_BROADCAST: {
        gloo::BroadcastOptions options(context);
        options.setRoot(call.root);
        options.setOutput(out, call.bytes);
        return gloo::broadcast(options);
    }
    case GLOO_ALL_GATHER: {
        gloo::AllgatherOptions options(context);
        options.setOutput(out, whole);
        return gloo::allgather(options);
    }
    case GLOO_ALL_TO_ALL: {
        gloo::AlltoallOptions options(context);
        options.setInput(in, whole);
        options.setOutput(out, whole);
        return gloo::alltoall(options);
    }
    case GLOO_GATHER: {
        gloo::GatherOptions options(context);
        options.setRoot(call.root);
        options.setInput(in, call.bytes);
        if (call.rank == call.root)
            options.setOutput(out, whole);
        return gloo::gather(options);
    }
    case GLOO_SCATTER: {
        gloo::ScatterOptions options(context);
        std::vector<char *> parts;
        for (int rank = 0; call.rank == call.root && rank < call.size; rank++)
            parts.push_back(in + rank * call.bytes);
        options.setRoot(call.root);
        options.setInputs(parts, call.bytes);
        options.setOutput(out, call.bytes);
        return gloo::scatter(options);
    }
    }
}

} // namespace

extern "C" __attribute__((visibility("default"))) bool accel_gloo_run(const gloo_call *call)
{
    try {
        run(*call);
        return true;
    } catch (const TransferFailed &) {
        return false;
    } catch (const std::exception &problem) {
        call->cancel(call, problem.what());
        return false;
    }
}
