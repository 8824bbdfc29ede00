# The tables of against-ucx-perftest, one for each placement of the CPUs. It is loaded before compare.awk,
# which reads the samples and drops the unsteady ones. A library is a side and its variant: "ucx posix/short".

!($1 in side_of) {
    split($1, words, " ")
    side_of[$1] = words[1]
    variant_of[$1] = words[2]
}

{ ran[$2, side_of[$1]] = 1 }

# Sets best, best_count and best_variant from the side's variant with the best median. With none, best is 0.
function choose_variant(row, side, near,    name, i, values, count, value) {
    best = best_count = 0
    best_variant = ""
    for (name in side_of) {
        if (side_of[name] != side) continue
        count = 0
        for (i = 1; i <= samples; i++) {
            if (cell_of[i] == row SUBSEP name && is_near[i] == near) values[++count] = value_of[i]
        }
        if (count == 0) continue
        value = median(values, count)
        if (best == 0 || (unit[row] == "us" ? value < best : value > best)) {
            best = value
            best_count = count
            best_variant = variant_of[name]
        }
    }
}

function side_columns() {
    return sprintf("  %8s %3d %-11s", figure(best), best_count, best_variant)
}

# Prints the row, and returns weft's lead, or 0 if a side has no sample.
function print_lead(row, near,    line, ours, fewest, lead) {
    choose_variant(row, "weft", near)
    line = sprintf("%-23s %-6s", row, unit[row]) side_columns()
    ours = best
    fewest = best_count
    choose_variant(row, "ucx", near)
    if (best_count < fewest) fewest = best_count
    lead = fewest == 0 ? 0 : unit[row] == "us" ? best / ours : ours / best
    line = line side_columns()
    printf "%s  %s\n", line, lead == 0 ? "    -" : sprintf("%5.2f", lead) (fewest < FEWEST_SAMPLES ? "?" : "")
    return lead
}

function print_table(near,    i, floors, count, rows, leads, lead, logarithms, worst, worst_row) {
    for (i = 1; i <= samples; i++) {
        if (is_near[i] == near) floors[++count] = floor_of[i]
    }
    if (count == 0) return
    printf "\n%d samples with a cache line taking %.3f us between the CPUs\n", count, median(floors, count)
    printf "%-23s %-6s  %8s %3s %-11s  %8s %3s %-11s  %5s\n", "", "unit", "weft", "n", "",
        "ucx", "n", "", "lead"
    for (i = 1; i <= tests; i++) {
        if (!((test[i], "weft") in ran && (test[i], "ucx") in ran)) continue
        rows++
        lead = print_lead(test[i], near)
        if (lead == 0) continue
        logarithms += log(lead)
        if (leads++ == 0 || lead < worst) {
            worst = lead
            worst_row = test[i]
        }
    }
    if (leads > 0) {
        printf "geometric mean %.2f over %d of %d rows; worst %.2f in %s\n", exp(logarithms / leads), leads,
            rows, worst, worst_row
    }
}

# As in compare.awk, outliers, 2% at each end, do not make a second placement.
function place_samples(    i, floors, low, high) {
    for (i = 1; i <= samples; i++) floors[i] = floor_of[i]
    sort(floors, samples)
    low = floors[1 + int(samples / 50)]
    high = floors[samples - int(samples / 50)]
    for (i = 1; i <= samples; i++) is_near[i] = high < 2 * low || floor_of[i] < sqrt(low * high)
}

END {
    if (samples == 0) {
        print "against-ucx-perftest: no steady samples; try more rounds, or a quieter machine" > "/dev/stderr"
        exit 1
    }
    place_samples()
    print_table(1)
    print_table(0)
    printf "\nMedians of n samples; %d of %d were dropped because the CPUs moved.\n", NR - samples, NR
    printf "lead: how many times better weft is. ?: a side has fewer than %d samples.\n", FEWEST_SAMPLES
    exit
}
