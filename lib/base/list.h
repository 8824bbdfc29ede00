// An intrusive, circular, doubly linked list: queueing an object allocates nothing.
#pragma once

namespace weft {

// No default values: a request is built on the hot path, and its links mean nothing until it is queued.
struct ListNode {
    ListNode* next;
    ListNode* previous;

    void unlink() const {
        const ListNode links = *this;
        links.previous->next = links.next;
        links.next->previous = links.previous;
    }
};

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDelete): it does not see that unlinking changes the head
template <class Item>
class List {
public:
    List() = default;
    List(const List&) = delete;
    List& operator=(const List&) = delete;

    bool empty() const { return head_.next == &head_; }
    Item& front() const { return static_cast<Item&>(*head_.next); }
    Item* first() const { return item_at(head_.next); }
    Item* last() const { return item_at(head_.previous); }
    Item* after(const Item& item) const { return item_at(item.next); }

    void push_back(Item& item) { append(item, head_.previous); }

    void push_front(Item& item) {
        ListNode& node = item;
        node = {head_.next, &head_};
        head_.next->previous = &node;
        head_.next = &node;
    }

    // From another list.
    void move_to_back(Item& item) {
        ListNode* last = head_.previous;
        item.unlink();
        append(item, last);
    }

    Item& pop_front() {
        Item& item = front();
        item.unlink();
        return item;
    }

    Item& pop_back() {
        ListNode& node = *head_.previous;
        node.unlink();
        return static_cast<Item&>(node);
    }

private:
    void append(ListNode& node, ListNode* last) {
        node.next = &head_;
        node.previous = last;
        last->next = &node;
        head_.previous = &node;
    }

    Item* item_at(ListNode* node) const { return node == &head_ ? nullptr : static_cast<Item*>(node); }

    ListNode head_{&head_, &head_};
};
// NOLINTEND(clang-analyzer-cplusplus.NewDelete)

}  // namespace weft
