#!/bin/sh
# Runs the given command. With none, or with options alone, starts the base's Jupyter.
case ${1:--} in
  -*) exec start-notebook.sh "$@" ;;
  *) exec "$@" ;;
esac
