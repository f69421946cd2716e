apiVersion: v2
name: orphand
description: Reaps the processes that failed programs leave behind in pods
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"
