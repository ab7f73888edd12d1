state:
  ticket: The parcel never came, and the tracking page has not changed for a week.
questions:
  lost:
    type: noul
    instructions: Does `ticket` report a parcel that never came?
  mood:
    type: score
    instructions: How upset is the writer of `ticket`?
    criteria: [Calm, Annoyed, Furious]
