"""What the answers cost: CPU time, instructions, multiply-adds and memory."""
