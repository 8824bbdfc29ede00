# Turns the output of an OSU benchmark into samples for compare.awk, and fails if its validation did.
# Variables: prefix, which is "library,benchmark", and floors, which is "before,after".

function sample(size, value) {
    # OSU prints two decimals.
    printf "%s%s,%s,%s,%s\n", prefix, size, unit, floors, value < 0.01 ? 0.01 : value
    has_ended = 1
}

BEGIN { unit = "us" }

/^# Size.*MB\/s/ { unit = "MB/s" }
/^# Size/ { has_sizes = 1 }
/Fail|FAILED/ { has_failed = 1 }

$1 ~ /^[0-9]+$/ && has_sizes { sample("/" $1, $2) }
$1 ~ /^[0-9]+\.[0-9]+$/ && !has_sizes { sample("", $1) }
/^nprocs:.*avg:/ { sample("", $(NF - 1) * 1000) }
/^This is a test with/ { has_ended = 1 }

END { exit has_failed || !has_ended }
