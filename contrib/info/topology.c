/* -T: the NUMA nodes, and how far each device is from each of them. The text is printed from the JSON. */
#define _GNU_SOURCE

#include <err.h>
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "info.h"

/* The firmware's scale. */
enum { LOCAL_DISTANCE = 10 };

typedef struct {
    hwloc_topology_t topology;
    struct hwloc_distances_s* distances; /* NULL if the firmware gives none */
} Machine;

static Machine load_machine(void) {
    Machine machine = {0};
    unsigned count = 1;
    if (hwloc_topology_init(&machine.topology) != 0 ||
        hwloc_topology_set_io_types_filter(machine.topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) != 0 ||
        hwloc_topology_load(machine.topology) != 0 ||
        hwloc_distances_get_by_type(machine.topology, HWLOC_OBJ_NUMANODE, &count, &machine.distances,
                                    HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) != 0)
        err(1, "cannot read the host's topology");
    return machine;
}

static hwloc_obj_t next_node(const Machine* machine, hwloc_obj_t node) {
    return hwloc_get_next_obj_by_type(machine->topology, HWLOC_OBJ_NUMANODE, node);
}

/* From each node, in the order of next_node. */
static json_t* distances_to(const Machine* machine, hwloc_obj_t target) {
    json_t* list = need(json_array());
    for (hwloc_obj_t node = NULL; (node = next_node(machine, node)) != NULL;) {
        hwloc_uint64_t there = LOCAL_DISTANCE;
        hwloc_uint64_t back = 0;
        const bool is_known =
            target != NULL &&
            ((machine->distances != NULL &&
              hwloc_distances_obj_pair_values(machine->distances, node, target, &there, &back) == 0) ||
             node == target);
        json_add(list, is_known ? json_integer((json_int_t)there) : json_null());
    }
    return list;
}

static json_t* describe_node(const Machine* machine, hwloc_obj_t node) {
    hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(machine->topology, HWLOC_OBJ_PACKAGE, node);
    char* cpus = NULL;
    if (hwloc_bitmap_list_asprintf(&cpus, node->cpuset) < 0) need(NULL);
    json_t* fields =
        json_pack("{si so ss sI so}", "node", (int)node->os_index, "package",
                  package != NULL ? json_integer(package->logical_index) : json_null(), "cpus", cpus, "bytes",
                  (json_int_t)node->attr->numanode.local_memory, "distances", distances_to(machine, node));
    free(cpus);
    return fields;
}

/* The name of an RDMA device ends with its port. */
static hwloc_obj_t find_hardware(const Machine* machine, const char* name) {
    const size_t length = strcspn(name, ":");
    hwloc_obj_t found = NULL;
    while ((found = hwloc_get_next_osdev(machine->topology, found)) != NULL) {
        if (strncmp(found->name, name, length) == 0 && found->name[length] == '\0') break;
    }
    return found;
}

static json_t* describe_device(const Machine* machine, const weft_device_info_t* device) {
    hwloc_obj_t hardware = find_hardware(machine, device->name);
    int index = device->numa_node;
    json_t* address = json_null();
    if (hardware != NULL) {
        /* The kernel names no node on a host that has only one. */
        hwloc_const_nodeset_t near = hwloc_get_non_io_ancestor_obj(machine->topology, hardware)->nodeset;
        if (index < 0 && hwloc_bitmap_weight(near) == 1) index = hwloc_bitmap_first(near);
    }
    if (hardware != NULL && hardware->parent->type == HWLOC_OBJ_PCI_DEVICE) {
        const struct hwloc_pcidev_attr_s* pci = &hardware->parent->attr->pcidev;
        address = json_sprintf("%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev, pci->func);
    }
    hwloc_obj_t node = index >= 0 ? hwloc_get_numanode_obj_by_os_index(machine->topology, index) : NULL;
    return json_pack("{ss ss so so so}", "transport", device->transport, "name", device->name, "pci", address,
                     "node", index >= 0 ? json_integer(index) : json_null(), "distances",
                     distances_to(machine, node));
}

static void print_number(int width, const json_t* number) {
    if (json_is_integer(number)) {
        printf(" %*lld", width, json_integer_value(number));
    } else {
        printf(" %*s", width, "-");
    }
}

static void print_distances(const json_t* fields) {
    const json_t* list = json_object_get(fields, "distances");
    for (size_t i = 0; i < json_array_size(list); i++) print_number(4, json_array_get(list, i));
}

static const char* text_of(const json_t* fields, const char* key) {
    const char* text = json_string_value(json_object_get(fields, key));
    return text != NULL && *text != '\0' ? text : "-";
}

static void print_topology(const json_t* nodes, const json_t* devices) {
    size_t i = 0;
    const json_t* each = NULL;
    char name[128];
    printf("%-43s", "distance from NUMA node");
    json_array_foreach(nodes, i, each) print_number(4, json_object_get(each, "node"));
    json_array_foreach(nodes, i, each) {
        const json_t* package = json_object_get(each, "package");
        printf("\n  node %-15lld %16.1f GiB", json_integer_value(json_object_get(each, "node")),
               json_number_value(json_object_get(each, "bytes")) / (1 << 30));
        print_distances(each);
        printf("   CPUs %s", text_of(each, "cpus"));
        if (json_is_integer(package)) printf(" of package %lld", json_integer_value(package));
    }
    json_array_foreach(devices, i, each) {
        (void)snprintf(name, sizeof name, "%s/%s", text_of(each, "transport"), text_of(each, "name"));
        printf("\n  %-24s %16s", name, text_of(each, "pci"));
        print_distances(each);
    }
    printf("\n%d is local. A device with - belongs to no node.\n", LOCAL_DISTANCE);
}

void show_topology(const Info* info) {
    const Machine machine = load_machine();
    json_t* nodes = need(json_array());
    json_t* devices = need(json_array());
    weft_device_info_t device;
    for (hwloc_obj_t node = NULL; (node = next_node(&machine, node)) != NULL;)
        json_add(nodes, describe_node(&machine, node));
    for (size_t i = 0; next_device(info, &i, &device); i++)
        json_add(devices, describe_device(&machine, &device));
    if (info->report == NULL) print_topology(nodes, devices);
    json_t* topology = need(json_pack("{so so}", "nodes", nodes, "devices", devices));
    if (info->report != NULL) json_put(info->report, "topology", json_incref(topology));
    json_decref(topology);
    if (machine.distances != NULL) hwloc_distances_release(machine.topology, machine.distances);
    hwloc_topology_destroy(machine.topology);
}
