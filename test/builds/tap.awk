# Turns the report of MPICH's runtests into lines of GoogleTest's form. Files: the exceptions, the list that was
# run, and the report, which has an entry for each line of the list. Variable: transport.

function show(verdict, reason) {
    printf "[%s] MpichSuite.%s/%s_ranks/%d/%s%s\n", verdict, program, ranks, seen, transport, reason
}

FILENAME == ARGV[1] {
    if ($0 !~ /^(#|$)/) cause[$1] = substr($0, index($0, $2))
    next
}

FILENAME == ARGV[2] {
    program_of[++expected] = $1
    ranks_of[expected] = NF > 1 ? $2 : 2
    next
}

/^(not )?ok / {
    passed = $1 == "ok"
    program = program_of[++seen]
    ranks = ranks_of[seen]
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
