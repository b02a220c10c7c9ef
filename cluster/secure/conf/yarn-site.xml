<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property>
    <name>yarn.resourcemanager.principal</name>
    <value>hadoop/localhost@FASTDOOPY.TEST</value>
  </property>
  <property>
    <name>yarn.resourcemanager.keytab</name>
    <value>@RUN@/kdc/daemons.keytab</value>
  </property>
  <property>
    <name>yarn.nodemanager.principal</name>
    <value>hadoop/localhost@FASTDOOPY.TEST</value>
  </property>
  <property><name>yarn.nodemanager.keytab</name><value>@RUN@/kdc/daemons.keytab</value></property>
</configuration>
