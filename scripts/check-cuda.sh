#!/usr/bin/env bash
# Type-check the `cuda` feature on a machine with neither a GPU nor the CUDA toolkit.
#
# This checks all the Rust. candle's kernels, which take nvcc many minutes, are left as empty files.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cat > "$folder/nvcc" <<'END'
#!/usr/bin/env bash
source=${!#}
while [ $# -gt 1 ]; do
    case $1 in
        -o) : > "$2" ;;
        --output-directory) : > "$2/$(basename "$source" .cu).ptx" ;;
    esac
    shift
done
END
chmod +x "$folder/nvcc"

# A folder of its own, so that no real build can take the empty kernels for finished ones.
NVCC=$folder/nvcc CUDA_COMPUTE_CAP=90 CUDARC_CUDA_VERSION=13000 \
    cargo check --locked --package prmscope-model --features cuda --target-dir target/cuda-check
