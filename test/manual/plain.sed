# Turns the lines of a synopsis or an example into what a reader sees. For sed -E.
/^\.BI? /{
    s/^\.BI? //
    s/" ([a-z_]+) "/\1/g
    s/^"(.*)"$/\1/
}
/^\./d
s/\\f[BIPR]//g
s/\\-/-/g
s/\\\(aq/'/g
s/\\&//g
s/\\e/\\/g
