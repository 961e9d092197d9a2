# Every kind of attribute, and names that would break code if they were ever taken for it.
Echo:
  plugin_type: IPluginV2IOExt
  inputs:
    input.3: {shape: -1x2}
    input_3: {shape: -1x2}
  outputs:
    class: {shape: -1x-1}
  support_format_combination: [float32+float32+float32, "int8:CHW4+float32+float32"]
  attributes:
    x.y: {datatype: float64, default_value: 0.25}
    errno: {datatype: float32, default_value: 1.5}
    half: {datatype: float16, default_value: 2}
    "NULL": {datatype: int32, default_value: -3}
    2nd: {datatype: int16, default_value: 4}
    int: {datatype: int8}
    pads: {datatype: "int32[2]", default_value: [5, 6, 7]}
    scales: {datatype: "float32[]", default_value: [0.5]}
    'a"*/\': {datatype: "char[]", default_value: ")\"; ??/ é\\"}

'../../"); #error ${X} */ \':
  plugin_type: IPluginV2DynamicExt
  inputs:
    'stdin \': {shape: 4}
  outputs:
    "*/ \u2028 ??/": {shape: 4}
  support_format_combination: [float32+float32]
