"""Where the inspector's parts stand, at each size of terminal. The classes that begin with a dash are its modes."""

NARROW = 110
"""Below this many columns the side panel is hidden, and opens in place of the half that the user is not in."""
SHORT = 32
"""Below this many rows the strip has one line of bars, and the tabs stand in for the pane's top border."""
CRAMPED = 21
"""Below this many rows there is no strip."""

CSS = """
Inspector {
    Outline { border: round $border-blurred; border-title-color: $text-muted; border-subtitle-color: $text-muted; }
    Outline:focus { border: round $primary; border-title-color: $primary; border-title-style: bold; }
    #strip { height: 3; }
    #body { height: 1fr; layout: horizontal; }
    #main { width: 1fr; }
    #calls { height: 52%; min-height: 5; }
    #detail { height: 1fr; }
    #side { width: 33%; min-width: 40; max-width: 45; }
    #controls { height: 6; max-height: 50%; }
    #totals { height: 9; max-height: 50%; }
    #finding { height: 1fr; }
    #finding.-hidden { visibility: hidden; }
    &.-short #strip { height: 2; }
    &.-short #detail, &.-short #detail:focus { border-top: none; }
    &.-cramped #strip { display: none; }
    &.-narrow #side { display: none; dock: bottom; layout: horizontal; width: 100%; height: 52%; }
    &.-narrow #side { min-width: 0; max-width: 100%; }
    &.-narrow #controls, &.-narrow #totals { width: 1fr; min-height: 100%; max-height: 100%; }
    &.-narrow #finding { display: none; }
    &.-large-detail #calls, &.-large-detail #side, &.-large-calls #side { display: none; }
    &.-large-calls #detail, &.-large-calls #tabs { display: none; }
    &.-large-calls #calls { height: 1fr; }
    &.-settings #side { display: block; }
    &.-narrow.-settings.-from-calls #detail, &.-narrow.-settings.-from-calls #tabs { display: none; }
    &.-narrow.-settings.-from-calls #calls { height: 1fr; }
    &.-narrow.-settings.-from-detail #calls { display: none; }
    &.-narrow.-settings.-from-detail #side { dock: top; height: 48%; }
}
"""
