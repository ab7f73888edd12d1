description: Which team takes a support ticket, and whether it can wait.
fields: [text]
questions:
  team:
    type: choice
    instructions: Which team should handle `item`?
    criteria:
      billing: Charges, refunds, invoices, cards, prices and subscriptions
      shipping: Parcels, delivery, tracking, couriers and addresses
      technical: Bugs, errors, crashes, outages, login and using the app
  urgent:
    type: noul
    instructions: Is `item` urgent?
    criteria:
      true: The writer is blocked, or must have help immediately, today or before a deadline.
