/* Tests of cuSPARSE's triangular solvers and incomplete factorisations. Part of cusparse.cu. */
#pragma once

#include "common.cuh"

TEST(triangular_systems)
{
    constexpr int N = 8;
    EACH_TYPE ()
        EACH_FORMAT (layout)
            for (auto op_a : OPERATIONS)
                for (int lower : {0, 1}) {
                    auto fill = cusparseFillMode_t(!lower);
                    auto unit = cusparseDiagType_t(flip());
                    const auto op_b = flip() ? AS_IS : TRANSPOSE;
                    const Scalar alpha;
                    const int n = flip() ? 3 : 33;
                    const Matrix a = dominant(N), b = random_matrix(N, n),
                                 used = operated(op_a, triangle(a, lower, unit));
                    const Sparse s(a, layout);
                    const Dense in(operated(op_b, b)), out(poison(N, n));
                    const Vector x(part(b, N, 1));
                    cusparseSpSVDescr_t sv;
                    cusparseSpSMDescr_t sm;
                    OK(cusparseSpMatSetAttribute(s.descriptor, CUSPARSE_SPMAT_FILL_MODE, &fill,
                                                 sizeof fill));
                    OK(cusparseSpMatSetAttribute(s.descriptor, CUSPARSE_SPMAT_DIAG_TYPE, &unit,
                                                 sizeof unit));
#define SPSV                                                             \
    handle, op_a, alpha, s.descriptor, x.descriptor, x.descriptor, type, \
        CUSPARSE_SPSV_ALG_DEFAULT, sv
#define SPSM                                                                      \
    handle, op_a, op_b, alpha, s.descriptor, in.descriptor, out.descriptor, type, \
        CUSPARSE_SPSM_ALG_DEFAULT, sm
                    OK(cusparseSpSV_createDescr(&sv));
                    QUERY(cusparseSpSV_bufferSize(SPSV, &bytes));
                    INVALID(cusparseSpSV_solve(SPSV));
                    OK(cusparseSpSV_analysis(SPSV, buffer));
                    OK(cusparseSpSV_solve(SPSV));
                    EXPECT_CLOSE(used * x(), alpha.value * part(b, N, 1));
                    OK(cusparseSpSV_destroyDescr(sv));
                    OK(cusparseSpSM_createDescr(&sm));
                    QUERY(cusparseSpSM_bufferSize(SPSM, &bytes));
                    OK(cusparseSpSM_analysis(SPSM, buffer));
                    OK(cusparseSpSM_solve(SPSM));
                    EXPECT_CLOSE(used * out(), alpha.value * b);
                    OK(cusparseSpSM_destroyDescr(sm));
                }
}

TEST(triangular_systems_with_blocks)
{
    constexpr int N = 8;
    EACH_TYPE ()
        for (auto op_a : OPERATIONS)
            for (auto op_x : {AS_IS, TRANSPOSE})
                for (bool singular : {false, true}) {
                    const bool lower = flip();
                    const Scalar alpha;
                    const Matrix a = dominant(N), b = random_matrix(N, 3),
                                 used = operated(op_a, triangle(a, lower));
                    const Sparse s(TABULATE(N, N, singular && i == 5 && j == 5 ? 0 : a(i, j)),
                                   {BSR, flip(), false, 2});
                    const Stored in(operated(op_x, b)), out(in.rows, in.columns), x(part(b, N, 1)),
                        y(N, 1);
                    bsrsv2Info_t sv;
                    bsrsm2Info_t sm;
                    int pivots[2];
                    OK(cusparseSetMatFillMode(s.traits, cusparseFillMode_t(!lower)));
                    OK(cusparseCreateBsrsv2Info(&sv));
                    OK(cusparseCreateBsrsm2Info(&sm));
                    QUERY(TYPED(bsrsv2_bufferSize, s.direction(), op_a, 4, s.count, s.traits,
                                ARRAYS(s), 2, sv, &few_bytes));
                    OK(TYPED(bsrsv2_analysis, s.direction(), op_a, 4, s.count, s.traits, ARRAYS(s),
                             2, sv, POLICY, buffer));
                    OK(cusparseXbsrsv2_zeroPivot(handle, sv, pivots));
                    OK(TYPED(bsrsv2_solve, s.direction(), op_a, 4, s.count, alpha, s.traits,
                             ARRAYS(s), 2, sv, x, y, POLICY, buffer));
                    QUERY(TYPED(bsrsm2_bufferSize, s.direction(), op_a, op_x, 4, 3, s.count,
                                s.traits, ARRAYS(s), 2, sm, &few_bytes));
                    OK(TYPED(bsrsm2_analysis, s.direction(), op_a, op_x, 4, 3, s.count, s.traits,
                             ARRAYS(s), 2, sm, POLICY, second_buffer));
                    OK(TYPED(bsrsm2_solve, s.direction(), op_a, op_x, 4, 3, s.count, alpha,
                             s.traits, ARRAYS(s), 2, sm, in, in.ld, out, out.ld, POLICY,
                             second_buffer));
                    const auto status =
                        singular ? CUSPARSE_STATUS_ZERO_PIVOT : CUSPARSE_STATUS_SUCCESS;
                    EXPECT_EQ(cusparseXbsrsv2_zeroPivot(handle, sv, &pivots[0]), status);
                    EXPECT_EQ(cusparseXbsrsm2_zeroPivot(handle, sm, &pivots[1]), status);
                    EXPECT_EACH(i, 2, pivots[i], singular ? 2 + s.base : -1);
                    OK(cusparseDestroyBsrsv2Info(sv));
                    OK(cusparseDestroyBsrsm2Info(sm));
                    if (singular)
                        continue;
                    EXPECT_CLOSE(used * y(), alpha.value * part(b, N, 1));
                    EXPECT_CLOSE(used * operated(op_x, out()), alpha.value * b);
                }
}

/* The factors' product equals the matrix wherever that has entries. */
TEST(incomplete_factorisations)
{
    constexpr int N = 10;
    EACH_TYPE ()
        for (int block : {1, 2}) {
            const Matrix a = dominant(N), h = a + adjoint(a);
            const Sparse lu(a, {BSR, flip(), false, block}), ll(h, {BSR, flip(), false, block});
            int pivot;
#define FACTOR(Name, name, ...)                                         \
    {                                                                   \
        name##Info_t info;                                              \
        OK(cusparseCreate##Name##Info(&info));                          \
        QUERY(TYPED(name##_bufferSize, __VA_ARGS__, info, &few_bytes)); \
        OK(TYPED(name##_analysis, __VA_ARGS__, info, POLICY, buffer));  \
        OK(TYPED(name, __VA_ARGS__, info, POLICY, buffer));             \
        OK(cusparseX##name##_zeroPivot(handle, info, &pivot));          \
        OK(cusparseDestroy##Name##Info(info));                          \
    }
            if (block == 1) {
                FACTOR(Csrilu02, csrilu02, N, lu.count, lu.traits, ARRAYS(lu))
                FACTOR(Csric02, csric02, N, ll.count, ll.traits, ARRAYS(ll))
            } else {
                FACTOR(Bsrilu02, bsrilu02, lu.direction(), N / 2, lu.count, lu.traits, ARRAYS(lu),
                       2)
                FACTOR(Bsric02, bsric02, ll.direction(), N / 2, ll.count, ll.traits, ARRAYS(ll), 2)
            }
            EXPECT_CLOSE(where(a, triangle(lu(), true, true) * triangle(lu(), false)), a);
            EXPECT_CLOSE(where(h, triangle(ll(), true) * adjoint(triangle(ll(), true))), h);
        }
}

TEST(zero_pivots_and_boosting)
{
    EACH_TYPE ()
        for (int boosted : {0, 1}) {
            const Sparse ones(TABULATE(2, 2, 1)), gap(TABULATE(3, 3, i != 1 || j != 1));
            const Scalar boost(0.5);
            double tolerance = 1e-3;
            csrilu02Info_t info;
            int pivot;
            OK(cusparseCreateCsrilu02Info(&info));
            OK(TYPED(csrilu02_analysis, 3, gap.count, gap.traits, ARRAYS(gap), info, POLICY,
                     buffer));
            EXPECT_EQ(cusparseXcsrilu02_zeroPivot(handle, info, &pivot),
                      CUSPARSE_STATUS_ZERO_PIVOT);
            EXPECT_EQ(pivot, 1 + gap.base);

            OK(TYPED(csrilu02_numericBoost, info, boosted, &tolerance, boost));
            OK(TYPED(csrilu02_analysis, 2, 4, ones.traits, ARRAYS(ones), info, POLICY, buffer));
            OK(TYPED(csrilu02, 2, 4, ones.traits, ARRAYS(ones), info, POLICY, buffer));
            cusparseXcsrilu02_zeroPivot(handle, info, &pivot);
            EXPECT_EQ(pivot, boosted ? -1 : 1 + ones.base);
            OK(TYPED(csrilu02, 0, 0, ones.traits, ARRAYS(ones), info, POLICY, buffer));
            OK(cusparseDestroyCsrilu02Info(info));
            EXPECT_EQ(ones()(1, 1).re, boosted ? 0.5 : 0);
        }
}

/* The new values are freed before the solve, so they must have been copied. */
TEST(updating_an_analysed_matrix)
{
    EACH_TYPE ()
        for (auto op : OPERATIONS) {
            const Matrix a = triangle(dominant(6), true), b = random_matrix(6, 1),
                         pivots = TABULATE(6, 1, 5 + random_number());
            const Sparse s(a);
            const Vector x(b), y(b);
            const Scalar one(1);
            const auto phases = ASK(cusparseSpSVDescr_t, cusparseSpSV_createDescr(&out));
#define UPDATED handle, op, one, s.descriptor, x.descriptor, y.descriptor, type, {}, phases
            INVALID(
                cusparseSpSV_updateMatrix(handle, phases, s.values, CUSPARSE_SPSV_UPDATE_GENERAL));
            OK(cusparseSpSV_analysis(UPDATED, buffer));
            OK(cusparseSpSV_updateMatrix(handle, phases, Sparse(2 * a).values,
                                         CUSPARSE_SPSV_UPDATE_GENERAL));
            OK(cusparseSpSV_solve(UPDATED));
            EXPECT_CLOSE(operated(op, 2 * a) * y(), b);
            OK(cusparseSpSV_updateMatrix(handle, phases, Stored(pivots),
                                         CUSPARSE_SPSV_UPDATE_DIAGONAL));
            OK(cusparseSpSV_solve(UPDATED));
            EXPECT_CLOSE(operated(op, TABULATE(6, 6, i == j ? pivots(i) : 2 * a(i, j))) * y(), b);
            OK(cusparseSpSV_analysis(UPDATED, buffer));
            OK(cusparseSpSV_solve(UPDATED));
            EXPECT_CLOSE(operated(op, a) * y(), b);
            OK(cusparseSpSV_destroyDescr(phases));
        }
}
