"""Speed and memory. Each script prints its table and the hardware. Run them on an idle machine."""
