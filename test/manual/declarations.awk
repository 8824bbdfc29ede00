# Prints each declaration of a C text on one line, without comments, and with blanks only between words.
# Text after the last declaration is printed too, so that a missing semicolon shows.
function emit(declaration,    gap) {
    gsub(/ +/, " ", declaration)
    while ((gap = match(declaration, /[^A-Za-z0-9_] | [^A-Za-z0-9_]/)) != 0) {
        if (substr(declaration, gap, 1) != " ") gap++
        declaration = substr(declaration, 1, gap - 1) substr(declaration, gap + 1)
    }
    gsub(/^ | $/, "", declaration)
    if (declaration != "") print declaration
}

/^#ifdef __cplusplus/, /^#endif/ { next }
/^#/ { next }
{ text = text " " $0 }

END {
    while ((start = index(text, "/*")) != 0) {
        rest = substr(text, start + 2)
        text = substr(text, 1, start - 1) " " substr(rest, index(rest, "*/") + 2)
    }
    count = split(text, parts, ";")
    for (i = 1; i <= count; i++) {
        depth += gsub(/[{]/, "{", parts[i]) - gsub(/[}]/, "}", parts[i])
        pending = pending parts[i] (i < count ? ";" : "")
        if (depth == 0 || i == count) {
            emit(pending)
            pending = ""
        }
    }
}
