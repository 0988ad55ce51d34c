"""What this machine has, and whether every config works on its device."""
