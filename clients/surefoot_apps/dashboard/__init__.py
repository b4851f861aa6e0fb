"""The web pages that someone keeps open beside the robot. They use the public client alone."""

from surefoot_apps.dashboard.server import DEFAULT_PORT, Dashboard

__all__ = ["DEFAULT_PORT", "Dashboard"]
