# Turns the report of MPICH's runtests into lines of GoogleTest's form. Files: the exceptions, then the report.
# Variables: transport, and expected, the number of lines in the list that was run.

function show(verdict, reason) {
    printf "[%s] MpichSuite.%s/%s_ranks/%d/%s%s\n", verdict, program, ranks, seen, transport, reason
}

FILENAME == ARGV[1] {
    if ($0 !~ /^(#|$)/) cause[$1] = substr($0, index($0, $2))
    next
}

/^(not )?ok / {
    passed = $1 == "ok"
    program = $(passed ? 4 : 5)
    ranks = $(passed ? 5 : 6)
    sub(/^\.\//, "", program)
    seen++
    if (/# SKIP/) {
        show("  SKIPPED ", " (" substr($0, index($0, "# SKIP") + 7) ")")
    } else if (passed) {
        show("       OK ", "")
    } else if (excused = program in cause) {
        show("  SKIPPED ", " (" cause[program] ")")
    } else {
        show("  FAILED  ", "")
        failures++
    }
}

/^## / && !excused

END {
    if (seen != expected) printf "[  FAILED  ] MpichSuite.reports_every_line/%s (%d of %d)\n", transport, seen, expected
    exit failures > 0 || seen != expected
}
