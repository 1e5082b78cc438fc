# shellcheck shell=bash
# Makes two runs of one nvcc command write the same bytes. shim.sh sources this file.
#
# nvcc puts two things into its output that differ from run to run:
#
#   - A random number, in the names of a file's internal symbols. --frandom-seed replaces the number.
#   - Its process id, in the names of its temporary files, such as tmpxft_000043d0_00000000-6_a.cudafe1.cpp.
#
# The process id is overwritten in the finished object. nvcc can also be told to use fixed names, but those names
# depend on the list of GPU targets, so the compile cache could not reuse one target's code for another list.
# Fixed names serve only where overwriting comes too late: for debug information, and for a linker's build id.

# Sets the variables that describe the call. `nvcc_action` is "object", "link" or "other".
read_nvcc_call() {
  local argument previous=''
  nvcc_action=link nvcc_output='' nvcc_sources=()
  has_own_seed='' keeps_files='' has_debug_info=''
  for argument in "$@"; do
    case $previous\ $argument in
      -o\ * | --output-file\ *) nvcc_output=$argument ;;
      *\ -o=* | *\ --output-file=*) nvcc_output=${argument#*=} ;;
      *frandom-seed*) has_own_seed=yes ;;
      *\ -keep* | *\ --keep* | *-save-temps | *\ -objtemp | *\ --objdir-as-tempdir) keeps_files=yes ;;
      *\ -G | *\ --debug | *\ --device-debug | *[\ =,]-g | *[\ =,]-g[1-3,\ ]* | *[\ =,]-ggdb*) has_debug_info=yes ;;
      *\ -c | *\ --compile | *\ -d[cw] | *\ --device-[cw] | *\ -dlink | *\ --device-link | *\ -lib | *\ --lib)
        [[ $nvcc_action == other ]] || nvcc_action=object
        ;;
      *-ptx | *-cubin | *-fatbin | *-optix-ir | *\ -E | *\ -M | *\ -MM | *-dryrun) nvcc_action=other ;;
    esac
    case $argument in
      -*) ;;
      *.cu | *.c | *.cc | *.cpp | *.cxx) nvcc_sources+=("${argument##*/}") ;;
    esac
    # The patterns above take a space for the start of the present argument.
    previous=${argument%% *}
  done
}

# Sets `seed`. A project may compile one source twice and link both objects, so the seed is the output's path.
# nvcc tells different sources apart by itself.
choose_seed() {
  seed=$nvcc_output
  [[ $seed == /* ]] || seed=$PWD/$seed
  # nvcc passes the seed on through a shell.
  seed=${seed//[^A-Za-z0-9_.\/-]/_}
}

# The patterns match the name of a file, and GCC's local symbol for a file's constructors.
# Other symbols with that number may be named in the compressed GPU code too, and so must stay.
overwrite_process_id() {
  local object objects=("$nvcc_output")
  if [[ -z $nvcc_output ]]; then
    objects=("${nvcc_sources[@]/%.*/.o}")
  fi
  for object in "${objects[@]}"; do
    if [[ -f $object && ! -L $object ]]; then
      LC_ALL=C sed -i -E -e 's/tmpxft_[0-9a-f]{8}(_[0-9a-f]{8}-)/tmpxft_00000000\1/g' \
        -e 's/(_GLOBAL__sub_[ID]_([0-9]+_[0-9]_)?tmpxft_)[0-9a-f]{8}/\100000000/g' -- "$object" || return
    fi
  done
}

# run_nvcc_repeatably [CACHE_PROGRAM] NVCC ARGUMENT...: read_nvcc_call must have seen the arguments.
run_nvcc_repeatably() {
  local kept_files='' status=0
  choose_seed
  if [[ -n ${SLIPWAY_NVCC_HAS_SEED:-} && -z $has_own_seed && ${#nvcc_sources[@]} != 0 ]]; then
    set -- "$@" "--frandom-seed=$seed"
  fi

  # sccache chooses the names of the temporary files itself. Two sources might need the same fixed name.
  if [[ $1 != */sccache && -z $keeps_files && $nvcc_output != /dev/* && ${#nvcc_sources[@]} -le 1 ]]; then
    if [[ $nvcc_action == object && -n $has_debug_info ]]; then
      set -- "$@" --objdir-as-tempdir
    elif [[ $nvcc_action == link && -n $nvcc_output ]] && mkdir "/tmp/nvcc${seed//\//-}" 2>/dev/null; then
      kept_files=/tmp/nvcc${seed//\//-}
      set -- "$@" --keep "--keep-dir=$kept_files"
    fi
  fi

  "$@" || status=$?
  if [[ -n $kept_files ]]; then
    rm -rf "$kept_files"
  elif [[ $status == 0 && $nvcc_action == object ]]; then
    overwrite_process_id || status=$?
  fi
  return "$status"
}
