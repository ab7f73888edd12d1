"""Many items at once: prepare, plan, dispatch and store them; then the `Run`, its queries and its exports."""
