# Turns mpi_probe's samples into a table of medians. Input: library,test,unit,floor_before,floor_after,value.
# The environment variable `names` lists the libraries, with commas; the first one's lead is shown. `fewest`
# may lower the number of samples that a figure needs.
#
# Samples are grouped by the bare cache-line latency measured around them, and a sample during which that
# latency changed is dropped. If there are two groups, the table is of the larger. A latency of 0 was not measured.

BEGIN {
    FS = ","
    STEADY = 1.3
    FEWEST_SAMPLES = "fewest" in ENVIRON ? ENVIRON["fewest"] + 0 : 5
    name_width = 14
    libraries = split(ENVIRON["names"], library, ",")
}

!($2 in unit) {
    test[++tests] = $2
    unit[$2] = $3
    if (length($2) > name_width) name_width = length($2)
}

$4 <= STEADY * $5 && $5 <= STEADY * $4 {
    cell_of[++samples] = $2 SUBSEP $1
    cell_samples[$2, $1, ++cell_size[$2, $1]] = samples
    floor_of[samples] = ($4 + $5) / 2
    value_of[samples] = $6 + 0
}

# Shell sort, as only GNU awk has a sort of its own.
function sort(list, count,    gap, i, j, moving) {
    for (gap = int(count / 2); gap > 0; gap = int(gap / 2)) {
        for (i = gap + 1; i <= count; i++) {
            moving = list[i]
            for (j = i; j > gap && list[j - gap] > moving; j -= gap) list[j] = list[j - gap]
            list[j] = moving
        }
    }
}

function median(list, count) {
    sort(list, count)
    return (list[int((count + 1) / 2)] + list[int(count / 2) + 1]) / 2
}

# Sets chosen[sample], and says what was chosen. Outliers, 2% at each end, do not make a second placement.
function choose_placement(    i, floors, low, high, boundary, near, count) {
    for (i = 1; i <= samples; i++) floors[i] = floor_of[i]
    sort(floors, samples)
    low = floors[1 + int(samples / 50)]
    high = floors[samples - int(samples / 50)]
    boundary = high < 2 * low ? 0 : sqrt(low * high)
    for (i = 1; i <= samples; i++) near += floor_of[i] < boundary
    for (i = 1; i <= samples; i++) {
        chosen[i] = (floor_of[i] < boundary) == (2 * near > samples)
        if (chosen[i]) floors[++count] = floor_of[i]
    }
    if (high == 0) return
    printf "Medians of %d samples, with a cache line taking %.3f us between the cores.\n",
        count, median(floors, count)
    if (count < samples) printf "Left out: %d samples with the cores at another distance.\n", samples - count
}

# 0 if there are too few samples.
function cell_median(cell,    i, values, count) {
    for (i = 1; i <= cell_size[cell]; i++) {
        if (chosen[cell_samples[cell, i]]) values[++count] = value_of[cell_samples[cell, i]]
    }
    return count < FEWEST_SAMPLES ? 0 : median(values, count)
}

function column(i, text) {
    return sprintf("  %" (length(library[i]) > 8 ? length(library[i]) : 8) "s", text)
}

function figure(value) {
    return value == 0 ? "-" : sprintf(value < 999.5 ? "%.3g" : "%.0f", value)
}

function print_row(name,    i, line, ours, value, ratio, lead, lacking) {
    line = sprintf("%-" name_width "s %-6s", name, unit[name])
    for (i = 1; i <= libraries; i++) {
        value = cell_median(name SUBSEP library[i])
        line = line column(i, figure(value))
        if (value == 0) lacking = gaps = 1
        if (i == 1) ours = value
        if (i == 1 || value == 0 || ours == 0) continue
        ratio = unit[name] == "us" ? value / ours : ours / value
        if (lead == 0 || ratio < lead) lead = ratio
    }
    if (lead != 0) {
        leads++
        sum_of_logarithms += log(lead)
    }
    printf "%s  %7s\n", line, lead == 0 ? "-" : sprintf("%.2f", lead) (lacking ? "?" : "")
}

END {
    if (samples == 0) {
        print "side-by-side: no steady samples; try more rounds, or a quieter machine" > "/dev/stderr"
        exit 1
    }
    choose_placement()
    heading = sprintf("%-" name_width "s %-6s", "test", "unit")
    for (k = 1; k <= libraries; k++) heading = heading column(k, library[k])
    printf "\n%s  %7s\n", heading, "lead"
    for (k = 1; k <= tests; k++) print_row(test[k])
    printf "\nlead: how many times better %s is; above 1 it wins.\n", library[1]
    if (leads > 1) printf "Its geometric mean over %d rows is %.2f.\n", leads, exp(sum_of_logarithms / leads)
    if (gaps) print "- and ?: a library had too few samples in this row."
}
