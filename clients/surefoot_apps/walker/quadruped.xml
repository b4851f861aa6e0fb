<!-- A 1.6 kg robot dog with three geared servos a leg. Only the feet collide: anything else on the floor is a fall. -->
<mujoco model="quadruped">
  <option cone="elliptic" iterations="10" tolerance="1e-4"/>
  <default>
    <geom contype="0" conaffinity="0"/>
    <!-- Damping stands for the motor's back EMF: at full torque a servo turns at 15 rad/s. -->
    <joint axis="0 1 0" armature="0.002" damping="0.06"/>
    <position kp="8" forcerange="-0.9 0.9"/>
    <pair condim="3" solref="0.02 1"/>
    <default class="bone"><geom type="capsule" fromto="0 0 0 0 0 -0.075" size="0.01" mass="0.045"/></default>
    <default class="foot"><geom type="sphere" pos="0 0 -0.075" size="0.012" mass="0.01"/></default>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <body name="trunk">
      <freejoint/>
      <geom type="box" pos="-0.015 0 0.01" size="0.11 0.045 0.03" mass="0.95"/>
      <geom type="sphere" pos="0.1 0 0.06" size="0.035" mass="0.25"/>
      <body name="payload" pos="-0.03 0 0.06">
        <inertial pos="0 0 0" mass="1e-6" diaginertia="1e-9 1e-9 1e-9"/>
      </body>
      <body pos="0.095 0.055 0">
        <joint name="front_left_roll" axis="1 0 0"/>
        <joint name="front_left_hip"/>
        <geom class="bone"/>
        <body pos="0 0 -0.075">
          <joint name="front_left_knee"/>
          <geom class="bone"/>
          <geom name="front_left" class="foot"/>
        </body>
      </body>
      <body pos="0.095 -0.055 0">
        <joint name="front_right_roll" axis="1 0 0"/>
        <joint name="front_right_hip"/>
        <geom class="bone"/>
        <body pos="0 0 -0.075">
          <joint name="front_right_knee"/>
          <geom class="bone"/>
          <geom name="front_right" class="foot"/>
        </body>
      </body>
      <body pos="-0.095 0.055 0">
        <joint name="hind_left_roll" axis="1 0 0"/>
        <joint name="hind_left_hip"/>
        <geom class="bone"/>
        <body pos="0 0 -0.075">
          <joint name="hind_left_knee"/>
          <geom class="bone"/>
          <geom name="hind_left" class="foot"/>
        </body>
      </body>
      <body pos="-0.095 -0.055 0">
        <joint name="hind_right_roll" axis="1 0 0"/>
        <joint name="hind_right_hip"/>
        <geom class="bone"/>
        <body pos="0 0 -0.075">
          <joint name="hind_right_knee"/>
          <geom class="bone"/>
          <geom name="hind_right" class="foot"/>
        </body>
      </body>
    </body>
  </worldbody>
  <contact>
    <pair geom1="floor" geom2="front_left"/>
    <pair geom1="floor" geom2="front_right"/>
    <pair geom1="floor" geom2="hind_left"/>
    <pair geom1="floor" geom2="hind_right"/>
  </contact>
  <actuator>
    <position joint="front_left_roll"/> <position joint="front_left_hip"/> <position joint="front_left_knee"/>
    <position joint="front_right_roll"/> <position joint="front_right_hip"/> <position joint="front_right_knee"/>
    <position joint="hind_left_roll"/> <position joint="hind_left_hip"/> <position joint="hind_left_knee"/>
    <position joint="hind_right_roll"/> <position joint="hind_right_hip"/> <position joint="hind_right_knee"/>
  </actuator>
</mujoco>
