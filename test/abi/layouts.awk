# Reads readelf's dump of an object's debug information. Prints the type of each variable named use_FUNCTION, and the
# members and values of all that the variables named use_* lead to. Members of public structs are given with their
# types, and others with their sizes.

/^ *<[0-9]+><[0-9a-f]+>:/ {
    split($1, place, /[<>]+/)
    depth = place[2]
    entry = path[depth] = place[3]
    tag[entry] = substr($NF, length("(DW_TAG_") + 1, length($NF) - length("(DW_TAG_)"))
    if (depth > 0 && $NF != "0") {
        parent[entry] = path[depth - 1]
        child[parent[entry], ++children[parent[entry]]] = entry
    }
    next
}

match($0, /DW_AT_[a-z_]+ *: /) {
    key = substr($0, RSTART + length("DW_AT_"), RLENGTH - length("DW_AT_"))
    sub(/ *: /, "", key)
    value = substr($0, RSTART + RLENGTH)
    sub(/^\([^)]*\): /, "", value)
    if (key == "type") gsub(/<0x|>/, "", value)
    at[entry, key] = value
}

function qualified(entry) {
    if (entry == "" || tag[entry] == "compile_unit") return ""
    if (at[entry, "name"] == "") return qualified(parent[entry])
    return qualified(parent[entry]) (qualified(parent[entry]) == "" ? "" : "::") at[entry, "name"]
}

function spelt(type,    inner, list, i) {
    if (type == "") return "void"
    inner = at[type, "type"]
    if (tag[type] == "pointer_type") return spelt(inner) "*"
    if (tag[type] == "const_type") return spelt(inner) " const"
    if (tag[type] == "array_type") return spelt(inner) "[" at[child[type, 1], "upper_bound"] + 1 "]"
    if (tag[type] != "subroutine_type") return at[type, "name"]
    for (i = 1; i <= children[type]; i++) list = list (i > 1 ? ", " : "") spelt(at[child[type, i], "type"])
    return spelt(inner) "(" list ")"
}

function size_of(type) {
    if (tag[type] == "array_type") return size_of(at[type, "type"]) * (at[child[type, 1], "upper_bound"] + 1)
    return at[type, "byte_size"] != "" ? at[type, "byte_size"] : size_of(at[type, "type"])
}

function print_member(owner, member,    type) {
    type = at[member, "type"]
    if (at[member, "bit_size"] != "") {
        print "member", owner "." at[member, "name"], "at bit", at[member, "data_bit_offset"] ":", at[member, "bit_size"], "bits"
    } else {
        print "member", owner "." at[member, "name"], "at", at[member, "data_member_location"] ":",
            owner ~ /^weft_/ ? spelt(type) : size_of(type) " bytes"
    }
}

function visit(type,    name, is_ours, i, part) {
    if (type == "" || visited[type]++) return
    name = qualified(type)
    is_ours = name ~ /^weft/ || name ~ /^(Versions|Encodings)$/
    if (name ~ /^weft_/ && tag[type] == "typedef") print "typedef", name, spelt(at[type, "type"])
    # A public struct that starts with its size may grow.
    if (is_ours && at[type, "byte_size"] != "" && !(name ~ /^weft_/ && at[child[type, 1], "name"] == "size"))
        print "size", name, at[type, "byte_size"]
    visit(at[type, "type"])
    for (i = 1; i <= children[type]; i++) {
        part = child[type, i]
        if (is_ours && tag[part] == "enumerator") print "value", name "::" at[part, "name"], at[part, "const_value"]
        if (is_ours && tag[part] == "member") print_member(name, part)
        if (tag[part] ~ /^(member|formal_parameter|inheritance|template_type_param)$/) visit(at[part, "type"])
    }
}

END {
    for (entry in tag) if (tag[entry] == "variable" && at[entry, "name"] ~ /^use_/) roots[entry]
    for (entry in roots) {
        type = at[entry, "type"]
        if (tag[type] == "pointer_type" && tag[at[type, "type"]] == "subroutine_type")
            print "function", substr(at[entry, "name"], length("use_") + 1), spelt(at[type, "type"])
        visit(type)
    }
}
