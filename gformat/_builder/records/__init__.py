"""What one stage hands to the next. These classes hold results, and run no task."""
