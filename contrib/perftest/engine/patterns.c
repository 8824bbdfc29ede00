#include "patterns.h"

weft_status_t side_on_receipt(void* user_data, const weft_am_message_t* message) {
    (void)message;
    Side* side = user_data;
    side_count(side, &side->receipts);
    return WEFT_OK;
}

void side_send_receipt(Side* side) {
    const weft_op_params_t params = {.size = sizeof params, .callback = side_on_completed, .user_data = side};
    side_started(side, weft_am_send(side->endpoint, receipt_id(side), NULL, 0, NULL, 0, &params, NULL));
}

void worker_greet(Side* side) {
    const double start = clock_seconds();
    side->acknowledged++;
    side_send_receipt(side);
    while (count_of(&side->receipts) == 0 && side_may_wait(side, start)) side_progress(side);
}

void side_await_receipt(Side* side) {
    side->acknowledged++;
    while (count_of(&side->receipts) < side->acknowledged && side_is_sound(side)) side_progress(side);
}

void side_pass_receipt(Side* side) {
    if (side->run->is_client) {
        side_await_receipt(side);
    } else if (side_is_sound(side)) {
        side_send_receipt(side);
    }
}

void slot_on_received(void* user_data, weft_status_t status) {
    Slot* slot = user_data;
    Side* side = slot->side;
    if (status < 0) {
        side_on_error(side, status);
    } else if (side->verifies && side_is_sound(side)) {
        verify_slot(slot, slot->info.message_length);
        slot_give_back(slot);
    }
    side_count(side, &side->received);
}
