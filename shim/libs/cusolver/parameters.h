/* cuSOLVER reports a bad argument by its position, which differs among the forms of one routine. So
 * a check names the role of the parameter, and each entry point lists its parameters' roles in
 * order. */
#pragma once

/* The roles follow LAPACK's names for parameters. An ARG_X_TYPE is the cudaDataType of X. */
enum solver_parameter {
    ARG_NONE,
    ARG_OTHER, /* a parameter whose position is never reported */
    /* clang-format off */
    ARG_A, ARG_A_STRIDE, ARG_B, ARG_BATCH, ARG_B_TYPE, ARG_C, ARG_COMPUTE, ARG_D, ARG_DIAG, ARG_E,
    ARG_ECONOMY, ARG_FIRST, ARG_FOUND, ARG_HIGH, ARG_HOST_WORK, ARG_HOST_WORK_SIZE, ARG_INFO,
    ARG_ITERATIONS, ARG_ITYPE, ARG_JOBU, ARG_JOBV, ARG_JOBVL, ARG_JOBVR, ARG_JOBVT, ARG_JOBZ, ARG_K,
    ARG_LAST, ARG_LDA, ARG_LDB, ARG_LDC, ARG_LDU, ARG_LDV, ARG_LDVL, ARG_LDVR, ARG_LDVT, ARG_LDX,
    ARG_LOW, ARG_M, ARG_N, ARG_NRHS, ARG_OVERSAMPLING, ARG_PARAMS, ARG_PIVOTS, ARG_RANGE, ARG_RANK,
    ARG_RESIDUALS, ARG_S, ARG_SIDE, ARG_S_STRIDE, ARG_S_TYPE, ARG_TAU, ARG_TAUP, ARG_TAUQ,
    ARG_TAU_TYPE, ARG_TRANS, ARG_TYPE, ARG_U, ARG_UPLO, ARG_U_STRIDE, ARG_U_TYPE, ARG_V, ARG_VL,
    ARG_VL_TYPE, ARG_VR, ARG_VR_TYPE, ARG_VT, ARG_V_STRIDE, ARG_V_TYPE, ARG_W, ARG_WORK,
    ARG_WORK_SIZE, ARG_W_TYPE, ARG_X,
    /* clang-format on */
};

/* The parameters of an entry point after its handle, as far as the last one that may be bad. */
#define PARAMETERS(...) ((const enum solver_parameter[]){__VA_ARGS__, ARG_NONE})
