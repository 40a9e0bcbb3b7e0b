"""Each module looks for one kind of thing that an approver should know about a change."""
