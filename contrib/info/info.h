/* The parts of weft_info. Each prints its answer, or with a `report` adds it to that JSON object. */
#ifndef WEFT_INFO_H
#define WEFT_INFO_H

#include <jansson.h>
#include <stdbool.h>

#include <weft/weft.h>

typedef struct {
    weft_context_t* context;
    json_t* report;
    const char* transport; /* only its devices are shown; NULL for all */
    size_t expected_endpoints;
} Info;

/* These two exit with the reason after a failure. The second takes what Jansson has returned. */
void require(weft_status_t status);
json_t* need(json_t* value);

/* Both take the value over. */
void json_put(json_t* object, const char* key, json_t* value);
void json_add(json_t* array, json_t* value);

/* Finds the next device that is shown, at `index` or after it. */
bool next_device(const Info* info, size_t* index, weft_device_info_t* device);

size_t count_cores(const Info* info);
size_t count_devices(const Info* info, const char* transport, bool with_loopback); /* NULL for all */

/* Of a rank that sends to all others. */
typedef struct {
    double memory; /* bytes */
    double descriptors;
    double queue_pairs;
} Usage;
Usage estimate_usage(const Info* info, size_t ranks, bool with_long_messages);

void show_devices(const Info* info);
void show_gpus(const Info* info);
void show_topology(const Info* info);
void show_endpoints(const Info* info);
void show_estimate(const Info* info);
void show_settings(const Info* info, bool with_heading);

/* ---- The checks ---- */

typedef enum { FINE, LIMITED, FAILED } Verdict;

typedef struct {
    const Info* info;
    json_t* findings;
    Verdict worst;
    const char* name; /* of the check that is running */
} Checks;

/* `remedy` is NULL for what is fine. */
__attribute__((format(printf, 4, 5))) void conclude(Checks* checks, Verdict verdict, const char* remedy,
                                                    const char* format, ...);

/* It forks, so it comes before anything that starts weft's helper thread. */
void check_cross_memory_attach(Checks* checks);
void check_transfers(Checks* checks);
Verdict check_host(const Info* info);

const char* setting_value(const Info* info, const char* name);

#endif
