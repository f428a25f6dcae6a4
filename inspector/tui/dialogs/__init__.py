"""What opens over the main screen: questions, menus, the picker, the tuner."""
