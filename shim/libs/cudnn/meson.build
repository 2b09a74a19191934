# Builds the face of cuDNN, and finds oneDNN for the module that interpose/meson.build builds.

# The tables that enum_names.c includes.
cudnn_names = []
foreach enum : ['Status', 'DataType', 'BackendDescriptorType', 'BackendAttributeName']
  cudnn_names += custom_target(
    output: 'cudnn@0@_t.h'.format(enum),
    depend_files: generator_modules,
    command: [gen_error_names, files('toolkit.h'), 'cudnn@0@_t'.format(enum), '@OUTPUT@']
    + cc.cmd_array() + library_flags,
    build_by_default: false,
  )
endforeach

onednn_dep = cc.find_library('dnnl', has_headers: 'dnnl.h', required: false)
if onednn_dep.found()
  library_modules += {'accel-onednn': {
    'sources': files('onednn/module.c', 'onednn/openmp.c'),
    'dependencies': [base_dep, onednn_dep],
    'link_args': '-Wl,--no-undefined',
  }}
endif
summary('oneDNN', onednn_dep.found() ? 'found' : 'not found (libdnnl-dev), so cuDNN cannot convolve floats', section: 'Libraries')

face = {
  'c_args': ['-ftree-vectorize', '-fno-math-errno', '-fno-trapping-math'],
  'generated': {'13': cudnn_names},
  'sources': files(
    'activation.c',
    'algorithms.c',
    'arithmetic.c',
    'batch_norm.c',
    'compute/ctc.c',
    'compute/elementwise.c',
    'compute/im2col.c',
    'compute/matmul.c',
    'compute/normalize.c',
    'compute/pointwise.c',
    'compute/reduce.c',
    'compute/softmax.c',
    'compute/tensor.c',
    'compute/window.c',
    'convolution.c',
    'convolve.c',
    'ctc.c',
    'descriptors.c',
    'dropout.c',
    'enum_names.c',
    'graph/descriptor.c',
    'graph/finalize.c',
    'graph/lowering.c',
    'graph/operations.c',
    'graph/program.c',
    'graph/serialize.c',
    'graph/tile_plan.c',
    'graph/tile_run.c',
    'library.c',
    'lrn.c',
    'pooling.c',
    'rnn/calls.c',
    'rnn/cell.c',
    'rnn/descriptors.c',
    'rnn/packing.c',
    'rnn/passes.c',
    'rnn/weights.c',
    'softmax.c',
    'spatial_transformer.c',
  ),
}
