"""Many items at once: the stages that prepare, plan, dispatch and store them."""
