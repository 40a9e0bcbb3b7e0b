"""A team's clone, its trees and the sandbox that they run in."""
