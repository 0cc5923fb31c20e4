def plan_maintenance(*a):
    raise NotImplementedError
