def check_waivers(plan, scope, meanings, complete):
    return ()
