def ref(inputs, attributes, version):
    sign = -1 if attributes["sign"] == "minus" else 1
    taken = inputs["table"].astype("float64")[inputs["rows"]] * attributes["scale"][0]
    return {"y": sign * taken + inputs.get("bias", 0) + attributes["offsets"].sum()}
