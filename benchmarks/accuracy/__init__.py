"""What is right and wrong in the answers. Nothing here is timed, so a busy machine does no harm."""
