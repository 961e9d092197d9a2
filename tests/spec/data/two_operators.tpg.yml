# Made-up operators that use every key of the TPG dialect.
blur:
    plugin_type: IPluginV2IOExt
    inputs:
        input.1:
            shape: -1x3x8
    outputs:
        out:
            shape: -1x24
    support_format_combination: ["float32+float32", "float16:HWC8+int8:chw4"]
    attributes:
        radius:
            datatype: int16
        weights:
            datatype: float64[3]
            default_value: [0.25, 0.5, 1e-5]
        edge:
            datatype: char[]
            default_value: ['o', 'n']
pick:
    plugin_type: IPluginV2DynamicExt
    inputs:
        nothing:
            shape: 0x16
        row:
            shape: 16
    outputs:
        picked:
            shape: -1x2
    support_format_combination:
        - float32+int32+int32
