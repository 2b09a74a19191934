# shellcheck shell=bash
# Bash completion for accel-run. scripts/gen/options.py writes the sections marked as generated.

_accel_run() {
    local word=${COMP_WORDS[COMP_CWORD]} option='' i
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        # BEGIN generated options-without-value
        --pageable-access | --unpatched | --trace | --stats | --expect-kernels | --doctor | --version | --help) ;;
        --check) [[ ${COMP_WORDS[i + 1]} != = ]] || option=--check ;;
        # END generated
        --?*) option=${COMP_WORDS[i]} ;;
        = | -*) ;; # readline makes three words of --option=value
        :) option=--fail ;; # readline also makes three words of cudaMalloc:3
        *)
            if [[ ! $option ]]; then
                # The rest is the program's own command line.
                if declare -F _command_offset >/dev/null; then _command_offset $i; fi
                return
            fi
            option=
            ;;
        esac
    done
    [[ $word != = ]] || word=

    local offer
    case $option,$word in
    # BEGIN generated offers
    --arch,*) offer=(-W 'sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120') ;;
    --engine,*) offer=(-W 'auto interp jit') ;;
    --torch-kernels,*) offer=(-W 'auto cuda cpu') ;;
    --gpu,*) offer=(-W 'never auto') ;;
    --no-quirks,*) offer=(-W 'all cupy-cache numba-cache pycuda-cache triton-cache triton-ptxas triton-libcuda cutlass-line-info torch-inductor-cache torch-kernel-cache torch-backward-thread torch-ptx-advice onnxruntime-ptx-advice faiss-ptx-advice xla-autotune xla-products tensorflow-autotune ggml-fusion nvcc-native thrust-merge') ;;
    --check,*) offer=(-W 'all memory race init sync leak stream') ;;
    --streams,*) offer=(-W 'sync async late') ;;
    --report,* | --suppressions,* | --junit,* | --inspect,* | --inspect-full,* | --learn,*) offer=(-f) ;;
    ,-*) offer=(-W '--devices --memory --arch --pageable-access --threads --engine --torch-kernels --gpu --unpatched --no-quirks --trace --stats --report --expect-kernels --check --suppressions --junit --streams --fail --kernel-timeout --nccl-interface --nccl-timeout --inspect --inspect-full --doctor --learn --version --help') ;;
    # END generated
    --*) return ;;
    *) offer=(-c) ;;
    esac
    mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$word" | sort -u)
}

complete -o default -o filenames -F _accel_run accel-run
