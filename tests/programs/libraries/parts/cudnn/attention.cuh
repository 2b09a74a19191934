/* Tests of attention in cuDNN's graph API, both as single operations and spelt out in products and
 * pointwise functions, against plain loops. Part of cudnn.cu. */
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "../../../../../shim/libs/cudnn/graph/newer_api.h"
#include "graph.cuh"

/* A tensor of a graph, with its values on the host in row-major order. */
struct Array {
    Index dims, strides;
    cudnnDataType_t type;
    Place place;
    std::vector<double> values;
    const Array *offsets = NULL; /* if it is ragged: the row at which each batch member starts */
    void *data = NULL;

    double &operator()(int n, int c, int h, int w)
    {
        return values[((n % dims.n * dims.c + c % dims.c) * dims.h + h % dims.h) * dims.w +
                      w % dims.w];
    }

    /* Calls `visit` with each value that is in memory, and with its index there. */
    template <typename Visit> void each(Visit visit)
    {
        for (int n = 0; n < dims.n; n++) {
            int start = offsets ? offsets->values[n] * strides.h : n * strides.n;
            int rows = offsets ? offsets->values[n + 1] - offsets->values[n] : dims.h;
            for (int i = 0; i < dims.c * rows * dims.w; i++) {
                int c = i / dims.w / rows, h = i / dims.w % rows, w = i % dims.w;
                visit((*this)(n, c, h, w), start + c * strides.c + h * strides.h + w * strides.w);
            }
        }
    }

    size_t bytes() const
    {
        size_t count = offsets ? offsets->values.back() * strides.h : dims.n * strides.n;
        return count * (type == CUDNN_DATA_INT64                                 ? 8
                        : type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16 ? 2
                                                                                 : 4);
    }

    void put(void *to, int index, double value) const
    {
        float single = value;
        switch (type) {
        case CUDNN_DATA_INT64: ((int64_t *)to)[index] = value; break;
        case CUDNN_DATA_INT32: ((int32_t *)to)[index] = value; break;
        case CUDNN_DATA_HALF: ((_Float16 *)to)[index] = single; break;
        case CUDNN_DATA_BFLOAT16: memcpy((short *)to + index, (short *)&single + 1, 2); break;
        default: ((float *)to)[index] = single;
        }
    }

    void download()
    {
        std::vector<char> host(bytes());
        CUDA_OK(cudaMemcpy(host.data(), data, bytes(), cudaMemcpyDefault));
        each([&](double &value, int index) {
            float single = 0;
            if (type == CUDNN_DATA_BFLOAT16)
                memcpy((short *)&single + 1, &host[2 * index], 2);
            value = type == CUDNN_DATA_HALF    ? (float)((_Float16 *)host.data())[index]
                    : type == CUDNN_DATA_FLOAT ? ((float *)host.data())[index]
                                               : single;
        });
    }

    Node node() const
    {
        Node tensor =
            NODE(TENSOR)
                .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {type})
                .set(CUDNN_ATTR_TENSOR_DIMENSIONS, {dims.n, dims.c, dims.h, dims.w})
                .set(CUDNN_ATTR_TENSOR_STRIDES, {strides.n, strides.c, strides.h, strides.w})
                .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {(int64_t)this})
                .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16})
                .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, {place == VIRTUAL})
                .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, {place == BY_VALUE});
        if (offsets)
            tensor.link(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC, offsets->node())
                .set(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_MULTIPLIER, {strides.h});
        return tensor.done();
    }
};

inline std::string json_of(const Node &plan)
{
    const cudnnBackendAttributeName_t name = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;
    int64_t size = 0;
    DNN_OK(cudnnBackendGetAttribute(plan.desc, name, CUDNN_TYPE_CHAR, 0, &size, NULL));
    std::string json(size, 0);
    DNN_OK(cudnnBackendGetAttribute(plan.desc, name, CUDNN_TYPE_CHAR, size, &size, json.data()));
    return json;
}

/* The plan is not yet finalized. */
inline Node plan_from_json(const std::string &json)
{
    Node plan = NODE(EXECUTION_PLAN);
    DNN_OK(cudnnBackendSetAttribute(plan.desc, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
                                    CUDNN_TYPE_CHAR, json.size(), json.data()));
    return plan;
}

/* Owns arrays, and the operations of the graph that is being described. */
struct GraphBuilder {
    std::deque<Array> arrays;
    std::deque<Node> operations;
    bool reloads_plans = false; /* from their JSON, before running them */

    ~GraphBuilder()
    {
        for (Array &array : arrays) {
            if (array.place == IN_MEMORY)
                CUDA_OK(cudaFree(array.data));
            else
                free(array.data);
        }
    }

    /* Its values are multiples of 1/32 from -1 to 1, which every floating-point type holds. In
     * memory the heads of one row are neighbours. */
    Array &array(Index d, cudnnDataType_t type = CUDNN_DATA_FLOAT, Place place = IN_MEMORY)
    {
        Array &made =
            arrays.emplace_back(Array{d, {d.c * d.h * d.w, d.w, d.c * d.w, 1}, type, place, {}});
        made.values.resize(place == VIRTUAL ? 0 : d.n * d.c * d.h * d.w);
        for (double &value : made.values)
            value = draw(-32, 32) / 32.0;
        return made;
    }
    Array &temporary(Index dims)
    {
        return array(dims, CUDNN_DATA_FLOAT, VIRTUAL);
    }
    Array &list(std::vector<double> values, cudnnDataType_t type, Place place = IN_MEMORY)
    {
        Array &made = array({(int)values.size(), 1, 1, 1}, type, place);
        made.values = values;
        return made;
    }
    Array &scalar(double value, cudnnDataType_t type = CUDNN_DATA_FLOAT)
    {
        return list({value}, type, BY_VALUE);
    }

    struct Port {
        cudnnBackendAttributeName_t name;
        const Array *array; /* NULL is left out */
    };
    Node &add(Node operation, std::initializer_list<Port> ports)
    {
        for (Port port : ports)
            if (port.array)
                operation.link(port.name, port.array->node());
        return operations.emplace_back((Node &&) operation);
    }

    Array &apply(cudnnPointwiseMode_t mode, Array &x, Array *b = NULL, Array *to = NULL)
    {
        to = to ?: &temporary(x.dims);
        add(pointwise(mode),
            {{OF(POINTWISE_XDESC), &x}, {OF(POINTWISE_BDESC), b}, {OF(POINTWISE_YDESC), to}});
        return *to;
    }
    Array &reduce(cudnnReduceTensorOp_t operation, Array &x, Array &to)
    {
        add(NODE(OPERATION_REDUCTION), {{OF(REDUCTION_XDESC), &x}, {OF(REDUCTION_YDESC), &to}})
            .link(OF(REDUCTION_DESC), NODE(REDUCTION)
                                          .set(CUDNN_ATTR_REDUCTION_OPERATOR,
                                               CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, {operation})
                                          .done());
        return to;
    }
    Array &multiply(Array &a, Array &b, Array *m, Array *n, Array *k, Array *to = NULL)
    {
        to = to ?: &temporary({a.dims.n, a.dims.c, a.dims.h, b.dims.w});
        add(NODE(OPERATION_MATMUL), {{OF(MATMUL_ADESC), &a},
                                     {OF(MATMUL_BDESC), &b},
                                     {OF(MATMUL_CDESC), to},
                                     {OF(MATMUL_GEMM_M_OVERRIDE_DESC), m},
                                     {OF(MATMUL_GEMM_N_OVERRIDE_DESC), n},
                                     {OF(MATMUL_GEMM_K_OVERRIDE_DESC), k}})
            .link(OF(MATMUL_DESC), NODE(MATMUL).done());
        return *to;
    }
    Array &transpose(Array &x)
    {
        Array &y = temporary({x.dims.n, x.dims.c, x.dims.w, x.dims.h});
        y.strides = {x.strides.n, x.strides.c, x.strides.w, x.strides.h};
        add(NODE(OPERATION_RESHAPE), {{OF(RESHAPE_XDESC), &x}, {OF(RESHAPE_YDESC), &y}});
        return y;
    }

    /* A graph, not yet finalized, of the operations that were added since the last graph. */
    Node graph()
    {
        std::vector<cudnnBackendDescriptor_t> handles;
        for (Node &operation : operations)
            handles.push_back(operation.done().desc);
        Node made = NODE(OPERATIONGRAPH);
        DNN_OK(cudnnBackendSetAttribute(made.desc, CUDNN_ATTR_OPERATIONGRAPH_OPS,
                                        CUDNN_TYPE_BACKEND_DESCRIPTOR, handles.size(),
                                        handles.data()));
        operations.clear();
        return made;
    }

    static void upload(Array &array)
    {
        void *host = calloc(1, array.bytes());
        array.each([&](double value, int index) { array.put(host, index, value); });
        array.data = host;
        if (array.place == BY_VALUE)
            return;
        CUDA_OK(allocate_operand(&array.data, array.bytes()));
        CUDA_OK(cudaMemcpy(array.data, host, array.bytes(), cudaMemcpyDefault));
        free(host);
    }

    void run()
    {
        std::vector<void *> ids, pointers;
        for (Array &array : arrays) {
            if (array.place == VIRTUAL)
                continue;
            if (!array.data)
                upload(array);
            ids.push_back(&array);
            pointers.push_back(array.data);
        }
        Node pack = NODE(VARIANT_PACK)
                        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, {workspace});
        DNN_OK(cudnnBackendSetAttribute(pack.desc, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS,
                                        CUDNN_TYPE_INT64, ids.size(), ids.data()));
        DNN_OK(cudnnBackendSetAttribute(pack.desc, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS,
                                        CUDNN_TYPE_VOID_PTR, ids.size(), pointers.data()));
        Node plan = plan_of(graph().done());
        DNN_OK(cudnnBackendExecute(
            handle, reloads_plans ? plan_from_json(json_of(plan)).done().desc : plan.desc,
            pack.done().desc));
    }
};

struct AttentionCase {
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    int heads = 4, key_heads = 4, queries = 5, keys = 7;
    enum { UNMASKED, TOP_LEFT, BOTTOM_RIGHT } causal = UNMASKED;
    int window = 0; /* how many keys a query sees, up to its diagonal; 0 for all */
    Index bias = {};
    std::vector<double> query_lengths, key_lengths;
    bool ragged = false, sink = false;
    float dropout = 0, gain = 1; /* the gain multiplies the scaled scores */
    bool has_gaps = false;
};

struct Attention : AttentionCase, GraphBuilder {
    static constexpr int BATCH = 3, DEPTH = 8, VALUE_DEPTH = 6;
    static constexpr float SCALE = 0.75f;
    const Index score_dims{BATCH, heads, queries, keys}, row_dims{BATCH, heads, queries, 1};
    Array *q_lengths = lengths_of(query_lengths), *kv_lengths = lengths_of(key_lengths);
    Array *q_totals = totals_of(query_lengths), *kv_totals = totals_of(key_lengths);
    Array &q = by_query(DEPTH, type), &dq = by_query(DEPTH, type);
    Array &o = by_query(VALUE_DEPTH, type), &d_o = by_query(VALUE_DEPTH, type);
    Array &k = by_key(DEPTH), &dk = by_key(DEPTH);
    Array &v = by_key(VALUE_DEPTH), &dv = by_key(VALUE_DEPTH);
    Array &stats = by_query(1, CUDNN_DATA_FLOAT), &scale = scalar(SCALE);
    Array *biases = bias.n ? &array(bias, type) : NULL, *dbias = bias.n ? &array(bias, type) : NULL;
    Array *sinks = sink ? &array({1, heads, 1, 1}) : NULL;
    Array *mask = dropout ? &array(score_dims) : NULL;
    Array *seed = dropout ? &list({0x1p60}, CUDNN_DATA_INT64) : NULL;
    Array *offset = dropout ? &list({8}, CUDNN_DATA_INT64) : NULL;

    explicit Attention(const AttentionCase &settings) : AttentionCase(settings)
    {
        for (int key = 0; biases && bias.h > 1 && key < keys; key++)
            (*biases)(0, 0, 1, key) = -INFINITY;
        for (Array &a : arrays)
            if (has_gaps && a.place == IN_MEMORY)
                a.strides = {2 * a.strides.n, 2 * a.dims.h * a.dims.w, 2, 2 * a.dims.h};
    }

    Array *lengths_of(const std::vector<double> &lengths)
    {
        return lengths.empty() ? NULL : &list(lengths, CUDNN_DATA_INT32);
    }
    Array *totals_of(const std::vector<double> &lengths)
    {
        std::vector<double> totals{0};
        for (double length : lengths)
            totals.push_back(totals.back() + length);
        return ragged ? &list(totals, CUDNN_DATA_INT64) : NULL;
    }
    Array &by_query(int depth, cudnnDataType_t element)
    {
        Array &made = array({BATCH, heads, queries, depth}, element);
        made.offsets = q_totals;
        return made;
    }
    Array &by_key(int depth)
    {
        Array &made = array({BATCH, key_heads, keys, depth}, type);
        made.offsets = kv_totals;
        return made;
    }

    Array &band_mask(Array &x, cudnnPointwiseMode_t comparison, Array *left)
    {
        Array &y = temporary(score_dims);
        bool aligns = causal == BOTTOM_RIGHT;
        add(NODE(OPERATION_DIAGONAL_BAND_MASK),
            {{OF(DIAGONAL_BAND_MASK_XDESC), &x},
             {OF(DIAGONAL_BAND_MASK_YDESC), &y},
             {OF(DIAGONAL_BAND_MASK_BDESC), &scalar(-INFINITY)},
             {OF(DIAGONAL_BAND_MASK_LEFT_BOUND_DESC), left},
             {OF(DIAGONAL_BAND_MASK_SEQ_LEN_QDESC),
              aligns ? q_lengths ?: &scalar(queries, CUDNN_DATA_INT32) : NULL},
             {OF(DIAGONAL_BAND_MASK_SEQ_LEN_KVDESC),
              aligns ? kv_lengths ?: &scalar(keys, CUDNN_DATA_INT32) : NULL}})
            .set(OF(DIAGONAL_BAND_MASK_COMPARISON_MODE), CUDNN_TYPE_POINTWISE_MODE, {comparison});
        return y;
    }

    Array &modify_scores(Array &scores)
    {
        Array *x = gain != 1 ? &apply(CUDNN_POINTWISE_MUL, scores, &scalar(gain)) : &scores;
        x = biases ? &apply(CUDNN_POINTWISE_ADD, *x, biases) : x;
        x = causal ? &band_mask(*x, CUDNN_POINTWISE_CMP_GE, NULL) : x;
        return window ? band_mask(*x, CUDNN_POINTWISE_CMP_GT, &scalar(window)) : *x;
    }

/* Adds the forward or the backward operation, with the attributes that both have. */
#define ADD_ATTENTION(PASS, ...)                                                         \
    ({                                                                                   \
        Array &input = temporary(score_dims), &output = modify_scores(input);            \
        Node operation = NODE(OPERATION_##PASS);                                         \
        if (&output != &input)                                                           \
            operation.link(OF(PASS##_SUBGRAPH), graph().done())                          \
                .set(OF(PASS##_SUBGRAPH_INPUT_UID), {(int64_t)&input})                   \
                .set(OF(PASS##_SUBGRAPH_OUTPUT_UID), {(int64_t)&output});                \
        &add(operation.set(OF(PASS##_DROPOUT_PROBABILITY), CUDNN_TYPE_FLOAT, {dropout}), \
             {{OF(PASS##_QDESC), &q},                                                    \
              {OF(PASS##_KDESC), &k},                                                    \
              {OF(PASS##_VDESC), &v},                                                    \
              {OF(PASS##_ODESC), &o},                                                    \
              {OF(PASS##_SCALEDESC), &scale},                                            \
              {OF(PASS##_SEQ_LEN_QDESC), ragged ? NULL : q_lengths},                     \
              {OF(PASS##_SEQ_LEN_KVDESC), ragged ? NULL : kv_lengths},                   \
              {OF(PASS##_CU_SEQ_LEN_QDESC), q_totals},                                   \
              {OF(PASS##_CU_SEQ_LEN_KVDESC), kv_totals},                                 \
              {OF(PASS##_DROPOUT_SEED_DESC), seed},                                      \
              {OF(PASS##_DROPOUT_OFFSET_DESC), offset},                                  \
              __VA_ARGS__});                                                             \
    })

    void unified_forward()
    {
        Node *forward = ADD_ATTENTION(SDPA_FWD, {OF(SDPA_FWD_DROPOUT_RNG_DUMP_DESC), mask},
                                      {OF(SDPA_FWD_STATSDESC), sink ? NULL : &stats});
        if (sink)
            forward->link(OF(SDPA_FWD_SOFTMAX_DESC),
                          NODE(OPERATION_SOFTMAX)
                              .link(OF(SOFTMAX_XDESC), temporary(score_dims).node())
                              .link(OF(SOFTMAX_YDESC), temporary(score_dims).node())
                              .link(OF(SOFTMAX_SINK_DESC), sinks->node())
                              .link(OF(SOFTMAX_STATS_DESC), stats.node())
                              .done());
        run();
    }

    void unified_backward()
    {
        (void)ADD_ATTENTION(SDPA_BWD, {OF(SDPA_BWD_STATSDESC), &stats},
                            {OF(SDPA_BWD_DODDESC), &d_o}, {OF(SDPA_BWD_DQDESC), &dq},
                            {OF(SDPA_BWD_DKDESC), &dk}, {OF(SDPA_BWD_DVDESC), &dv},
                            {OF(SDPA_BWD_DBIAS_DESC), dbias});
        run();
    }

    Array &composite_scores()
    {
        Array &products = multiply(q, transpose(k), q_lengths, kv_lengths, NULL);
        return modify_scores(apply(CUDNN_POINTWISE_MUL, products, &scale));
    }

    Array &drop(Array &x, Array *dump = NULL)
    {
        if (!dropout)
            return x;
        Array &kept = dump ? *dump : temporary(score_dims);
        add(NODE(OPERATION_RNG),
            {{OF(RNG_YDESC), &kept}, {OF(RNG_SEED), seed}, {OF(RNG_OFFSET_DESC), offset}})
            .link(OF(RNG_DESC), NODE(RNG)
                                    .set(CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY,
                                         CUDNN_TYPE_DOUBLE, {1.0 - dropout})
                                    .done());
        return apply(CUDNN_POINTWISE_MUL, apply(CUDNN_POINTWISE_MUL, x, &kept),
                     &scalar(1 / (1 - dropout)));
    }

    void composite_forward()
    {
        Array &scores = composite_scores();
        /* With a sink, cudnn-frontend gives the first maxima the shape of the scores. */
        Array *largest =
            &reduce(CUDNN_REDUCE_TENSOR_MAX, scores, temporary(sink ? score_dims : row_dims));
        if (sink)
            largest = &apply(CUDNN_POINTWISE_MAX, *largest, sinks, &temporary(row_dims));
        Array &powers = apply(CUDNN_POINTWISE_EXP, apply(CUDNN_POINTWISE_SUB, scores, largest));
        Array *sum = &reduce(CUDNN_REDUCE_TENSOR_ADD, powers, temporary(row_dims));
        if (sink) {
            Array &below = apply(CUDNN_POINTWISE_SUB, *sinks, largest, &temporary(row_dims));
            sum = &apply(CUDNN_POINTWISE_ADD, *sum, &apply(CUDNN_POINTWISE_EXP, below));
        }
        apply(CUDNN_POINTWISE_ADD, *largest, &apply(CUDNN_POINTWISE_LOG, *sum), &stats);
        Array &weights = apply(CUDNN_POINTWISE_DIV, powers, sum);
        multiply(drop(weights, mask), v, q_lengths, NULL, kv_lengths, &o);
        run();
    }

    void composite_backward()
    {
        Array &weights =
            apply(CUDNN_POINTWISE_EXP, apply(CUDNN_POINTWISE_SUB, composite_scores(), &stats));
        Array &sums = reduce(CUDNN_REDUCE_TENSOR_ADD, apply(CUDNN_POINTWISE_MUL, d_o, &o),
                             temporary(row_dims));
        Array &dweights = drop(multiply(d_o, transpose(v), q_lengths, kv_lengths, NULL));
        Array &dscores =
            apply(CUDNN_POINTWISE_MUL, apply(CUDNN_POINTWISE_SUB, dweights, &sums), &weights);
        if (dbias)
            reduce(CUDNN_REDUCE_TENSOR_ADD, dscores, *dbias);
        Array &dproducts = apply(CUDNN_POINTWISE_MUL, dscores, &scalar(gain * SCALE));
        multiply(dproducts, k, q_lengths, NULL, kv_lengths, &dq);
        reduce(CUDNN_REDUCE_TENSOR_ADD,
               multiply(transpose(dproducts), q, kv_lengths, NULL, q_lengths), dk);
        reduce(CUDNN_REDUCE_TENSOR_ADD,
               multiply(transpose(drop(weights)), d_o, kv_lengths, NULL, q_lengths), dv);
        run();
    }

    /* Adds what one query contributes to each result, in the values on the host. */
    void attend_plainly(int n, int head, int row, int rows, int columns)
    {
        int shared = head / (heads / key_heads);
        int diagonal = row + (causal == BOTTOM_RIGHT ? columns - rows : 0);
        std::vector<double> weights(columns), dweights(columns);
        double sum = sink ? exp((*sinks)(0, head, 0, 0)) : 0, mean = 0;
        for (int j = 0; j < columns; j++) {
            double score = biases ? (*biases)(n, head, row, j) : 0;
            for (int i = 0; i < DEPTH; i++)
                score += gain * SCALE * q(n, head, row, i) * k(n, shared, j, i);
            bool is_hidden = (causal && j > diagonal) || (window && j <= diagonal - window);
            sum += weights[j] = is_hidden ? 0 : exp(score);
        }
        stats(n, head, row, 0) = log(sum);
        for (int j = 0; sum && j < columns; j++) {
            double factor = mask ? (*mask)(n, head, row, j) / (1 - dropout) : 1;
            weights[j] /= sum;
            for (int i = 0; i < VALUE_DEPTH; i++) {
                o(n, head, row, i) += factor * weights[j] * v(n, shared, j, i);
                dv(n, shared, j, i) += factor * weights[j] * d_o(n, head, row, i);
                dweights[j] += factor * d_o(n, head, row, i) * v(n, shared, j, i);
            }
            mean += weights[j] * dweights[j];
        }
        for (int j = 0; j < columns; j++) {
            double dscore = weights[j] * (dweights[j] - mean);
            if (dbias)
                (*dbias)(n, head, row, j) += dscore;
            for (int i = 0; i < DEPTH; i++) {
                dq(n, head, row, i) += gain * SCALE * dscore * k(n, shared, j, i);
                dk(n, shared, j, i) += gain * SCALE * dscore * q(n, head, row, i);
            }
        }
    }

    void expect_results()
    {
        std::vector<Array *> results{&o, &stats, &dq, &dk, &dv};
        if (dbias)
            results.push_back(dbias);
        if (mask)
            mask->download();
        for (Array *result : results)
            result->values.assign(result->values.size(), 0);
        for (int n = 0; n < BATCH; n++) {
            int rows = q_lengths ? query_lengths[n] : queries;
            for (int i = 0; i < heads * rows; i++)
                attend_plainly(n, i / rows, i % rows, rows, kv_lengths ? key_lengths[n] : keys);
        }
        double error = type == CUDNN_DATA_FLOAT ? 1e-4 : type == CUDNN_DATA_HALF ? 3e-3 : 2e-2;
        for (Array *result : results) {
            const std::vector<double> wanted = result->values;
            result->download();
            for (size_t i = 0; i < wanted.size(); i++)
                if (isinf(wanted[i])
                        ? !EXPECT_EQ(result->values[i], wanted[i])
                        : !EXPECT_NEAR(result->values[i], wanted[i], error * (1 + fabs(wanted[i]))))
                    break;
        }
    }
};

/* Each form of the backward pass follows the other form of the forward pass, as in PyTorch. */
inline void try_attention(const AttentionCase &settings)
{
    Attention first(settings), second(settings);
    first.unified_forward();
    first.composite_backward();
    first.expect_results();
    second.composite_forward();
    second.unified_backward();
    second.expect_results();
}

TEST(attention_in_each_type_with_grouped_heads)
{
    AttentionCase c;
    for (cudnnDataType_t type : {CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT}) {
        c.type = type;
        try_attention(c);
        c.key_heads /= 2;
    }
}

TEST(attention_with_one_query_or_one_key)
{
    AttentionCase c;
    c.key_heads = 2, c.queries = 1;
    try_attention(c);
    c.keys = 1;
    try_attention(c);
    c.queries = 3;
    try_attention(c);
}

/* With more queries than keys, the bottom right alignment masks whole rows. */
TEST(attention_with_causal_masks_and_windows)
{
    AttentionCase c;
    for (int i = 0; i < 8; i++) {
        c.causal = i & 1 ? c.TOP_LEFT : c.BOTTOM_RIGHT;
        c.window = i & 2 ? 3 : 0;
        c.queries = i & 4 ? 12 : 5;
        try_attention(c);
    }
}

TEST(attention_with_a_bias_and_a_sink)
{
    AttentionCase c;
    for (Index bias : {Index{3, 4, 5, 7}, {1, 4, 5, 7}, {3, 1, 5, 7}, {1, 1, 1, 7}}) {
        c.bias = bias;
        try_attention(c);
        c.sink = !c.sink;
    }
}

TEST(attention_with_gaps_in_its_tensors_and_a_gain_before_the_bias)
{
    AttentionCase c;
    c.has_gaps = true, c.gain = -1.5f, c.bias = {1, 4, 5, 7};
    try_attention(c);
}

TEST(the_statistics_of_a_softmax)
{
    GraphBuilder builder;
    const Index dims{2, 3, 4, 2}, rows{2, 3, 4, 1};
    Array &x = builder.array(dims), &y = builder.array(dims);
    Array &largest = builder.array(rows), &sum = builder.array(rows), &stats = builder.array(rows);
    builder
        .add(NODE(OPERATION_SOFTMAX), {{OF(SOFTMAX_XDESC), &x},
                                       {OF(SOFTMAX_YDESC), &y},
                                       {OF(SOFTMAX_MAX_DESC), &largest},
                                       {OF(SOFTMAX_SUM_EXP_DESC), &sum},
                                       {OF(SOFTMAX_STATS_DESC), &stats}})
        .set(OF(SOFTMAX_STATS_LOG2), CUDNN_TYPE_BOOLEAN, {true});
    builder.run();
    for (Array *result : {&y, &largest, &sum, &stats})
        result->download();
    for (size_t i = 0; i < sum.values.size(); i++) {
        double a = x.values[2 * i], b = x.values[2 * i + 1], total = exp(a) + exp(b);
        EXPECT_NEAR(y.values[2 * i], exp(a) / total, 1e-5);
        EXPECT_EQ(largest.values[i], fmax(a, b));
        EXPECT_NEAR(sum.values[i], total / exp(fmax(a, b)), 1e-5);
        EXPECT_NEAR(stats.values[i], log2(total), 1e-5);
    }
}

TEST(attention_on_padded_and_ragged_batches)
{
    AttentionCase c;
    c.key_heads = 2, c.causal = c.BOTTOM_RIGHT;
    for (bool ragged : {false, true}) {
        c.ragged = ragged;
        c.query_lengths = {5, 1, 3}, c.key_lengths = {2, 7, 4};
        try_attention(c);
        c.query_lengths = {0, 4, 2}, c.key_lengths = {3, 0, 1};
        try_attention(c);
    }
}

TEST(attention_with_dropout_on_sequences_of_several_tiles)
{
    AttentionCase c;
    c.heads = 2, c.key_heads = 1, c.queries = 270, c.keys = 260, c.dropout = 0.3f;
    c.causal = c.TOP_LEFT, c.window = 100, c.bias = {1, 1, 270, 260};
    c.query_lengths = {270, 9, 30}, c.key_lengths = {260, 20, 8};
    try_attention(c);
}

TEST(the_dropout_mask_of_attention_follows_its_seed_and_offset)
{
    AttentionCase c;
    c.queries = c.keys = 30, c.dropout = 0.25f;
    Attention first(c), same(c), reseeded(c), advanced(c);
    reseeded.seed->values[0] += 256;
    advanced.offset->values[0] += 4;
    for (Attention *other : {&first, &same, &reseeded, &advanced}) {
        other->unified_forward();
        other->mask->download();
        double kept = 0, kept_in_both = 0, count = first.mask->values.size();
        for (int i = 0; i < count; i++) {
            kept += other->mask->values[i];
            kept_in_both += other->mask->values[i] * first.mask->values[i];
        }
        EXPECT_NEAR(kept / count, 0.75, 0.02);
        EXPECT_NEAR(kept_in_both / kept, other == &first || other == &same ? 1 : 0.75, 0.02);
    }
}

TEST(attention_from_saved_plans)
{
    AttentionCase c;
    c.causal = c.BOTTOM_RIGHT, c.dropout = 0.5f, c.ragged = true;
    c.query_lengths = {5, 1, 3}, c.key_lengths = {2, 7, 4};
    Attention a(c);
    a.reloads_plans = true;
    a.unified_forward();
    a.composite_backward();
    a.expect_results();

    a.apply(CUDNN_POINTWISE_NEG, *a.mask, NULL, &a.array(a.score_dims));
    const std::string json = json_of(plan_of(a.graph().done()));
    for (size_t size = json.find('[') + 1; size <= json.rfind(','); size++)
        BAD(cudnnBackendFinalize(plan_from_json(json.substr(0, size)).desc));
}

/* The newest cudnn-frontend gives every plan a kernel cache. */
TEST(a_plan_takes_a_kernel_cache_and_device_properties)
{
    GraphBuilder builder;
    const Index dims{1, 1, 2, 2};
    builder.apply(CUDNN_POINTWISE_NEG, builder.array(dims), NULL, &builder.array(dims));
    Node graph = builder.graph().done();
    const std::string json = json_of(plan_of(graph));
    Node plan =
        plan_from_json(json)
            .link(CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE,
                  NODE(KERNEL_CACHE).link(CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH, graph).done())
            .link(
                CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP,
                NODE(DEVICEPROP).set(CUDNN_ATTR_DEVICEPROP_DEVICE_ID, CUDNN_TYPE_INT32, {0}).done())
            .done();
    EXPECT(json_of(plan) == json);
}

TEST(attention_is_checked)
{
    Attention a({});
    a.v.dims.h--;
    Node &operation = a.add(NODE(OPERATION_SDPA_FWD), {{OF(SDPA_FWD_QDESC), &a.q},
                                                       {OF(SDPA_FWD_KDESC), &a.k},
                                                       {OF(SDPA_FWD_VDESC), &a.v},
                                                       {OF(SDPA_FWD_ODESC), &a.o}});
    BAD(cudnnBackendFinalize(operation.desc));
    a.v.dims.h++, a.o.dims.w = 1;
    BAD(cudnnBackendFinalize(
        operation.link(OF(SDPA_FWD_VDESC), a.v.node()).link(OF(SDPA_FWD_ODESC), a.o.node()).desc));
    a.o.dims.w = a.VALUE_DEPTH;
    operation.link(OF(SDPA_FWD_ODESC), a.o.node());
    BAD(cudnnBackendFinalize(
        operation.set(OF(SDPA_FWD_DROPOUT_PROBABILITY), CUDNN_TYPE_FLOAT, {0.5f}).desc));
    operation.set(OF(SDPA_FWD_DROPOUT_PROBABILITY), CUDNN_TYPE_FLOAT, {0.0f}).done();
}

SCENARIO(paged_attention_is_refused)
{
    GraphBuilder builder;
    Node table = builder.list({0}, CUDNN_DATA_INT32).node();
    EXPECT_EQ(cudnnBackendSetAttribute(NODE(OPERATION_SDPA_FWD).desc, OF(SDPA_FWD_PAGE_TABLE_KDESC),
                                       CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &table.desc),
              CUDNN_STATUS_NOT_SUPPORTED);
}

SCENARIO(the_gradient_of_a_sink_is_refused)
{
    AttentionCase c;
    c.sink = true;
    Attention a(c);
    a.multiply(a.apply(CUDNN_POINTWISE_EXP, a.composite_scores()), a.v, NULL, NULL, NULL, &a.o);
    Array &sums = a.reduce(CUDNN_REDUCE_TENSOR_ADD, a.o, a.temporary(a.row_dims));
    a.reduce(CUDNN_REDUCE_TENSOR_ADD, a.apply(CUDNN_POINTWISE_MUL, sums, a.sinks),
             a.array(a.sinks->dims));
    EXPECT_EQ(cudnnBackendFinalize(a.graph().desc), CUDNN_STATUS_NOT_SUPPORTED);
}

SCENARIO(later_features_are_refused)
{
    cudnnBackendDescriptor_t operation;
    EXPECT_EQ(cudnnBackendCreateDescriptor(NEWER_DESCRIPTOR(63), &operation),
              CUDNN_STATUS_NOT_SUPPORTED);
    EXPECT_EQ(cudnnBackendSetAttribute(NODE(OPERATION_SDPA_FWD).desc, NEWER_ATTRIBUTE(4000),
                                       CUDNN_TYPE_DOUBLE, 1, &one),
              CUDNN_STATUS_NOT_SUPPORTED);
}

SCENARIO(sequence_lengths_outside_attention_are_refused)
{
    GraphBuilder builder;
    const Index dims{1, 1, 4, 4};
    builder.multiply(builder.array(dims), builder.array(dims), &builder.list({2}, CUDNN_DATA_INT32),
                     NULL, NULL, &builder.array(dims));
    EXPECT_EQ(cudnnBackendFinalize(builder.graph().desc), CUDNN_STATUS_NOT_SUPPORTED);
}

SCENARIO(a_sequence_longer_than_its_tensor)
{
    AttentionCase c;
    c.query_lengths = {5, 6, 5}, c.key_lengths = {7, 7, 7};
    (new Attention(c))->unified_forward();
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}
