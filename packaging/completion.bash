# shellcheck shell=bash
# Bash completion for accel-run.

_accel_run() {
    local word=${COMP_WORDS[COMP_CWORD]} option='' i
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --unpatched | --trace | --stats | --pageable-access | --expect-kernels) ;;
        --doctor | --version | --help) ;;
        --check) [[ ${COMP_WORDS[i + 1]} != = ]] || option=--check ;;
        --?*) option=${COMP_WORDS[i]} ;;
        = | -*) ;; # readline makes three words of --option=value
        :) option=--fail ;; # and of cudaMalloc:3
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
    --arch,*) offer=(-W 'sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120') ;;
    --engine,*) offer=(-W 'auto interp jit') ;;
    --check,*) offer=(-W 'all memory race init sync leak stream') ;;
    --gpu,*) offer=(-W 'never auto') ;;
    --streams,*) offer=(-W 'sync async late') ;;
    --report,* | --junit,* | --suppressions,* | --inspect,* | --learn,*) offer=(-f) ;;
    --*) return ;;
    ,-*)
        offer=(-W '--devices --memory --arch --threads --engine --gpu --unpatched --trace --stats
            --streams --fail --kernel-timeout --nccl-interface --nccl-timeout --pageable-access
            --expect-kernels --report --check --suppressions --junit
            --inspect --doctor --learn --version --help')
        ;;
    *) offer=(-c) ;;
    esac
    mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$word" | sort -u)
}

complete -o default -o filenames -F _accel_run accel-run
