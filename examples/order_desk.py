"""An order desk: babycoder ask --tools examples/order_desk.py "Where is order A1001?" """

from babycoder import tool

SYSTEM_PROMPT = (
    "You are a shop's order desk. Look orders up with the tools. If no order number is given, ask for it."
)
BUILTIN_TOOLS = []

ORDERS = {
    "A1001": {"item": "wireless keyboard", "price": "$49", "status": "shipped"},
    "A1002": {"item": "desk lamp", "price": "$25", "status": "delivered"},
    "A1003": {"item": "office chair", "price": "$180", "status": "paid, not yet shipped"},
}
PARCELS = {
    "A1001": {"carrier": "DHL", "location": "Leipzig", "arrives": "Friday"},
    "A1002": {"carrier": "UPS", "location": "the customer's door", "arrived": "Monday"},
}


@tool(read_only=True)
def query_order(order_id: str) -> dict[str, str] | str:
    """Get an order's item, price and status."""
    return ORDERS.get(order_id.upper(), f"There is no order {order_id}.")


@tool(read_only=True)
def query_logistics(order_id: str) -> dict[str, str] | str:
    """Get where an order's parcel is, its carrier, and when it arrives."""
    return PARCELS.get(order_id.upper(), f"No parcel has been sent for order {order_id}.")
